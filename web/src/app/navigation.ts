import {
  Activity,
  GitCompareArrows,
  Inbox,
  ListTree,
  MessagesSquare,
  Radar,
  Settings2,
  Timer,
  Users,
} from "lucide-react";

/** The sidebar and the command palette list these. */
export const PAGES = [
  { to: "/", name: "Incidents", Icon: Inbox, group: "work" },
  { to: "/runs", name: "Runs", Icon: ListTree, group: "work" },
  { to: "/sessions", name: "Sessions", Icon: MessagesSquare, group: "work" },
  { to: "/users", name: "Users", Icon: Users, group: "work" },
  { to: "/what-changed", name: "What changed", Icon: GitCompareArrows, group: "work" },
  { to: "/blast-radius", name: "Blast radius", Icon: Radar, group: "work" },
  { to: "/drills", name: "Drills", Icon: Timer, group: "work" },
  { to: "/status", name: "Status", Icon: Activity, Inbox, group: "server" },
  { to: "/settings", name: "Settings", Icon: Settings2, group: "server" },
] as const;
