import {
  Activity,
  BadgeCheck,
  Bell,
  Bot,
  ChartColumn,
  ClipboardCheck,
  Database,
  FileText,
  FlaskConical,
  GitCompareArrows,
  Inbox,
  ListTree,
  type LucideIcon,
  MessagesSquare,
  Play,
  Radar,
  ScrollText,
  Settings2,
  Shield,
  Stethoscope,
  Timer,
  Users,
} from "lucide-react";
import { hindrance, type Right, useMe } from "../features/people/me";
import { AREAS } from "./areas";

interface Page {
  to: string;
  name: string;
  Icon: LucideIcon;
  /** The start of the addresses that count as this page, if not its own. */
  within?: string;
  rights: Right[];
}

const WORK: Page[] = [
  { to: "/", within: "/incidents/", name: "Incidents", Icon: Inbox, rights: ["traces", "evidence"] },
  { to: "/alerts", name: "Alerts", Icon: Bell, rights: ["traces", "evidence"] },
  { to: "/dashboards", name: "Dashboards", Icon: ChartColumn, rights: ["traces"] },
  { to: "/runs", name: "Runs", Icon: ListTree, rights: ["traces"] },
  { to: "/sessions", name: "Sessions", Icon: MessagesSquare, rights: ["traces"] },
  { to: "/users", name: "Users", Icon: Users, rights: ["traces"] },
  { to: "/what-changed", name: "What changed", Icon: GitCompareArrows, rights: ["traces"] },
  { to: "/blast-radius", name: "Blast radius", Icon: Radar, rights: ["traces", "evidence"] },
  { to: "/drills", name: "Drills", Icon: Timer, rights: ["judge", "content", "evidence"] },
];
const QUALITY: Page[] = [
  { to: "/datasets", name: "Datasets", Icon: Database, rights: ["content"] },
  { to: "/experiments", name: "Experiments", Icon: FlaskConical, rights: ["content"] },
];
const PARTS: Page[] = [
  { to: "/agents", name: "Agents", Icon: Bot, rights: ["traces"] },
  { to: "/prompts", name: "Prompts", Icon: FileText, rights: ["content"] },
  { to: "/playground", name: "Playground", Icon: Play, rights: ["content", "judge"] },
  { to: "/guardrails", name: "Guardrails", Icon: Shield, rights: ["traces", "evidence"] },
  { to: "/safety-case", name: "Safety case", Icon: BadgeCheck, rights: ["traces", "evidence"] },
  { to: "/doctor", name: "Doctor", Icon: Stethoscope, rights: ["traces", "evidence"] },
];
const STATUS: Page = { to: "/status", name: "Status", Icon: Activity, rights: ["traces"] };
const AREA_ICONS = [
  ["Evaluation", ClipboardCheck],
  ["Audit", ScrollText],
  ["Settings", Settings2],
] as const;

/** The tabs of Evaluation, Audit and Settings that one may open. */
export function useAreaPages() {
  const me = useMe();
  return AREA_ICONS.flatMap(([area, Icon]) =>
    AREAS[area]
      .filter(({ right }) => !hindrance(me, right))
      .map(({ to, name }) => ({ area, to: to as string, name: `${area}: ${name}`, Icon })),
  );
}

/** What the sidebar and the command palette list. An area opens at its first tab that one may see. */
export function usePages() {
  const me = useMe();
  const tabs = useAreaPages();
  const open = (pages: Page[], group: string) =>
    pages
      .filter(({ rights }) => !hindrance(me, ...rights))
      .map((page) => ({ ...page, group, within: page.within ?? page.to }));
  const areas = (...names: string[]) =>
    AREA_ICONS.flatMap(([name, Icon]): Page[] => {
      const first = names.includes(name) && tabs.find(({ area }) => area === name);
      return first ? [{ to: first.to, within: AREAS[name][0].to, name, Icon, rights: [] }] : [];
    });
  return [
    ...open(WORK, "work"),
    ...open(PARTS, "parts"),
    ...open([...areas("Evaluation"), ...QUALITY], "quality"),
    ...open([STATUS, ...areas("Audit", "Settings")], "server"),
  ];
}
