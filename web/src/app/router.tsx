import { createRoute, createRouter } from "@tanstack/react-router";
import { queries } from "../api/queries";
import { queryClient } from "../api/queryClient";
import { accessRoutes } from "../features/access/routes";
import { alertsRoutes } from "../features/alerts/routes";
import { BlastRadiusPage } from "../features/blast/BlastRadiusPage";
import { calibrationRoutes } from "../features/calibration/routes";
import { captureRoutes } from "../features/capture/routes";
import { WhatChangedPage } from "../features/changes/WhatChangedPage";
import { ComparisonTab } from "../features/comparison/ComparisonTab";
import { ConversationTab } from "../features/conversation/ConversationTab";
import { dashboardsRoutes } from "../features/dashboards/routes";
import { datasetsRoutes } from "../features/datasets/routes";
import { doctorRoutes } from "../features/doctor/routes";
import { DrillPage } from "../features/drills/DrillPage";
import { DrillsPage } from "../features/drills/DrillsPage";
import { ExplanationOrEvidence } from "../features/drills/EvidenceTab";
import { SetDrillPage } from "../features/drills/SetDrillPage";
import { experimentsRoutes } from "../features/experiments/routes";
import { feedbackRoutes } from "../features/feedback/routes";
import { forwardingRoutes } from "../features/forwarding/routes";
import { guardrailsRoutes } from "../features/guardrails/routes";
import { InboxPage } from "../features/incidents/InboxPage";
import { IncidentPage } from "../features/incidents/IncidentPage";
import { issuersRoutes } from "../features/issuers/routes";
import { ledgerRoutes } from "../features/ledger/routes";
import { peopleRoutes } from "../features/people/routes";
import { playgroundRoutes } from "../features/playground/routes";
import { privacyRoutes } from "../features/privacy/routes";
import { promptsRoutes } from "../features/prompts/routes";
import { registryRoutes } from "../features/registry/routes";
import { RunPage } from "../features/run/RunPage";
import { RunsPage } from "../features/runs/RunsPage";
import { safetyRoutes } from "../features/safety/routes";
import { samplingRoutes } from "../features/sampling/routes";
import { scoresRoutes } from "../features/scores/routes";
import { ScoresTab } from "../features/scores/ScoresTab";
import { SessionsPage } from "../features/sessions/SessionsPage";
import { SettingsPage } from "../features/settings/SettingsPage";
import { StatusPage } from "../features/status/StatusPage";
import { TraceTab } from "../features/trace/TraceTab";
import { trialsRoutes } from "../features/trials/routes";
import { UsersPage } from "../features/users/UsersPage";
import { parseQuery, queryString, texts } from "../lib/url";
import { ErrorState, NotFound } from "../ui/states";
import { root } from "./root";

const SELECTION = ["filter", "range", "since", "until"] as const;

const home = createRoute({
  getParentRoute: () => root,
  path: "/",
  component: InboxPage,
  validateSearch: texts("state", "q"),
});

const incident = createRoute({ getParentRoute: () => root, path: "/incidents/$id", component: IncidentPage });

const runs = createRoute({
  getParentRoute: () => root,
  path: "/runs",
  component: RunsPage,
  validateSearch: texts("q", "order", ...SELECTION),
});

const run = createRoute({
  getParentRoute: () => root,
  path: "/runs/$traceId",
  component: RunPage,
  loader: ({ params }) => void queryClient.prefetchQuery(queries.trace(params.traceId.toLowerCase())),
  shouldReload: false,
  gcTime: 0,
  remountDeps: ({ params }) => params.traceId,
  validateSearch: (search: Record<string, unknown>): { baseline?: string[] } => ({
    baseline: search.baseline ? [search.baseline].flat().map(String) : undefined,
  }),
});

const trace = createRoute({
  getParentRoute: () => run,
  path: "/",
  component: TraceTab,
  validateSearch: texts("span", "view", "find", "duplicates"),
});

const explanation = createRoute({
  getParentRoute: () => run,
  path: "explanation",
  component: ExplanationOrEvidence,
  validateSearch: texts("evidence", "find"),
});

const conversation = createRoute({
  getParentRoute: () => run,
  path: "conversation",
  component: ConversationTab,
  validateSearch: texts("span"),
});

const comparison = createRoute({
  getParentRoute: () => run,
  path: "comparison",
  component: ComparisonTab,
  validateSearch: texts("evidence", "expected"),
});

const scores = createRoute({ getParentRoute: () => run, path: "scores", component: ScoresTab });

const whatChanged = createRoute({
  getParentRoute: () => root,
  path: "/what-changed",
  component: WhatChangedPage,
  validateSearch: texts("failing", ...SELECTION),
});

const blastRadius = createRoute({
  getParentRoute: () => root,
  path: "/blast-radius",
  component: BlastRadiusPage,
  validateSearch: texts("kind", "name", "version", "tenant", "value", "view", ...SELECTION),
});

const sessions = createRoute({
  getParentRoute: () => root,
  path: "/sessions",
  component: SessionsPage,
  validateSearch: texts("id", ...SELECTION),
});

const users = createRoute({
  getParentRoute: () => root,
  path: "/users",
  component: UsersPage,
  validateSearch: texts(...SELECTION),
});

const drills = createRoute({
  getParentRoute: () => root,
  path: "/drills",
  component: DrillsPage,
  validateSearch: texts("source"),
});

const drill = createRoute({ getParentRoute: () => root, path: "/drills/$id", component: DrillPage });

const setDrill = createRoute({
  getParentRoute: () => root,
  path: "/drills/set/$traceId",
  component: SetDrillPage,
});

const settings = createRoute({
  getParentRoute: () => root,
  path: "/settings",
  component: SettingsPage,
  validateSearch: texts("model"),
});

const status = createRoute({ getParentRoute: () => root, path: "/status", component: StatusPage });

const routeTree = root.addChildren([
  home,
  incident,
  runs,
  run.addChildren([trace, explanation, conversation, comparison, scores]),
  whatChanged,
  blastRadius,
  sessions,
  users,
  drills,
  drill,
  setDrill,
  settings,
  status,
  ...dashboardsRoutes,
  ...alertsRoutes,
  ...accessRoutes,
  ...peopleRoutes,
  ...issuersRoutes,
  ...captureRoutes,
  ...privacyRoutes,
  ...samplingRoutes,
  ...forwardingRoutes,
  ...ledgerRoutes,
  ...scoresRoutes,
  ...calibrationRoutes,
  ...feedbackRoutes,
  ...datasetsRoutes,
  ...experimentsRoutes,
  ...promptsRoutes,
  ...playgroundRoutes,
  ...registryRoutes,
  ...guardrailsRoutes,
  ...trialsRoutes,
  ...safetyRoutes,
  ...doctorRoutes,
]);

export const router = createRouter({
  routeTree,
  parseSearch: parseQuery,
  stringifySearch: queryString,
  defaultNotFoundComponent: NotFound,
  defaultErrorComponent: ({ error, reset }) => <ErrorState error={error} retry={reset} />,
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}
