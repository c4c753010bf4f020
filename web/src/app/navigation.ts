import { useMatches } from "@tanstack/react-router";
import {
  Activity,
  BadgeCheck,
  Bell,
  Bot,
  ChartColumn,
  ClipboardCheck,
  Database,
  FileText,
  Inbox,
  ListTree,
  type LucideIcon,
  ScrollText,
  Settings2,
  Shield,
} from "lucide-react";
import { hindrance, type Right, useMe } from "../features/people/me";

interface Page {
  to: string;
  name: string;
  rights: Right[];
  /** Where the addresses of its details start, if not at its own. */
  within?: string;
}

/** An item of the sidebar. Its pages are its tabs. */
export interface Place {
  name: string;
  Icon: LucideIcon;
  pages: Page[];
}

function page(to: string, name: string, ...rights: Right[]): Page {
  return { to, name, rights };
}

function place(name: string, Icon: LucideIcon, ...pages: Page[]): Place {
  return { name, Icon, pages };
}

/** The one source of the sidebar, the tabs, the breadcrumbs and the palette. */
const PLACES_BY_WORK = {
  Investigate: [
    place(
      "Incidents",
      Inbox,
      { ...page("/", "Incidents", "traces", "evidence"), within: "/incidents" },
      page("/blast-radius", "Blast radius", "traces", "evidence"),
      page("/what-changed", "What changed", "traces"),
      page("/drills", "Drills", "judge", "content", "evidence"),
    ),
    place(
      "Runs",
      ListTree,
      page("/runs", "Runs", "traces"),
      page("/sessions", "Sessions", "traces"),
      page("/users", "Users", "traces"),
    ),
    place(
      "Agents",
      Bot,
      page("/agents", "Agents", "traces"),
      page("/doctor", "Doctor", "traces", "evidence"),
    ),
  ],
  Improve: [
    place(
      "Prompts",
      FileText,
      page("/prompts", "Prompts", "content"),
      page("/playground", "Playground", "content", "judge"),
    ),
    place(
      "Datasets",
      Database,
      page("/datasets", "Datasets", "content"),
      page("/experiments", "Experiments", "content"),
    ),
    place(
      "Evaluation",
      ClipboardCheck,
      page("/evaluation", "Scores", "evidence"),
      page("/evaluation/evaluators", "Evaluators", "traces"),
      page("/evaluation/rules", "Rules", "evidence"),
      page("/evaluation/queue", "Labelling", "judge"),
      page("/evaluation/calibration", "Calibration", "content"),
      page("/evaluation/feedback", "Feedback", "traces"),
    ),
  ],
  Guard: [
    place(
      "Guardrails",
      Shield,
      page("/guardrails", "Guardrails", "traces", "evidence"),
      page("/guardrails/try", "Try a guardrail", "traces", "evidence", "content"),
    ),
    place("Safety case", BadgeCheck, page("/safety-case", "Safety case", "traces", "evidence")),
    place(
      "Audit",
      ScrollText,
      page("/audit", "Ledger", "audit"),
      page("/audit/access-log", "Access log", "audit"),
      page("/audit/erasures", "Erasures", "audit"),
      page("/audit/capture", "Capture report", "audit", "content"),
    ),
  ],
  Operate: [
    place("Dashboards", ChartColumn, page("/dashboards", "Dashboards", "traces")),
    place(
      "Alerts",
      Bell,
      page("/alerts", "Alerts", "traces", "evidence"),
      page("/alerts/rules", "Rules", "evidence"),
      page("/alerts/destinations", "Destinations", "configure"),
      page("/alerts/mutes", "Mutes", "evidence"),
      page("/alerts/deliveries", "Deliveries", "evidence"),
    ),
    place("Status", Activity, page("/status", "Status", "traces")),
    place(
      "Settings",
      Settings2,
      page("/settings", "Tools and prices", "traces"),
      page("/settings/capture", "Capture", "audit", "content"),
      page("/settings/sampling", "Sampling", "govern"),
      page("/settings/retention", "Retention", "audit"),
      page("/settings/forwarding", "Forwarding", "govern"),
      page("/settings/people", "People", "govern"),
      page("/settings/keys", "Keys", "govern"),
      page("/settings/issuers", "Issuers", "govern"),
      page("/settings/projects", "Projects", "govern"),
    ),
  ],
};

const LONGEST_FIRST = Object.values(PLACES_BY_WORK)
  .flat()
  .flatMap((place) => place.pages.map((page) => ({ place, page })))
  .sort((one, other) => other.page.to.length - one.page.to.length);

/** The places under each heading, with only the pages that one may open. */
export function useNavigation() {
  const me = useMe();
  return Object.entries(PLACES_BY_WORK)
    .map(([work, places]) => ({
      work,
      places: places
        .map((place) => ({ ...place, pages: place.pages.filter(({ rights }) => !hindrance(me, ...rights)) }))
        .filter(({ pages }) => pages.length),
    }))
    .filter(({ places }) => places.length);
}

/** The page that is shown, or whose detail is. `obstacle` says why one may not open it. */
export function useWhereabouts() {
  const me = useMe();
  // An address that has no route matches only the root.
  const path = useMatches({ select: (matches) => matches[1]?.pathname.replace(/(.)\/$/, "$1") ?? "" });
  const found = LONGEST_FIRST.find(
    ({ page }) => path === page.to || path.startsWith(`${page.within ?? page.to}/`),
  );
  if (!found) return undefined;
  const { place, page } = found;
  return {
    place: place.name,
    page,
    tabs: place.pages.filter((tab) => tab === page || !hindrance(me, ...tab.rights)),
    obstacle: hindrance(me, ...page.rights),
  };
}
