import { createRouter } from "@tanstack/react-router";
import { accessRoutes } from "../features/access/routes";
import { alertsRoutes } from "../features/alerts/routes";
import { blastRoutes } from "../features/blast/routes";
import { calibrationRoutes } from "../features/calibration/routes";
import { captureRoutes } from "../features/capture/routes";
import { changesRoutes } from "../features/changes/routes";
import { dashboardsRoutes } from "../features/dashboards/routes";
import { datasetsRoutes } from "../features/datasets/routes";
import { doctorRoutes } from "../features/doctor/routes";
import { drillsRoutes } from "../features/drills/routes";
import { experimentsRoutes } from "../features/experiments/routes";
import { feedbackRoutes } from "../features/feedback/routes";
import { forwardingRoutes } from "../features/forwarding/routes";
import { guardrailsRoutes } from "../features/guardrails/routes";
import { incidentsRoutes } from "../features/incidents/routes";
import { issuersRoutes } from "../features/issuers/routes";
import { ledgerRoutes } from "../features/ledger/routes";
import { peopleRoutes } from "../features/people/routes";
import { playgroundRoutes } from "../features/playground/routes";
import { privacyRoutes } from "../features/privacy/routes";
import { promptsRoutes } from "../features/prompts/routes";
import { registryRoutes } from "../features/registry/routes";
import { runRoute } from "../features/run/routes";
import { runsRoutes } from "../features/runs/routes";
import { safetyRoutes } from "../features/safety/routes";
import { samplingRoutes } from "../features/sampling/routes";
import { scoresRoutes } from "../features/scores/routes";
import { sessionsRoutes } from "../features/sessions/routes";
import { settingsRoutes } from "../features/settings/routes";
import { statusRoutes } from "../features/status/routes";
import { trialsRoutes } from "../features/trials/routes";
import { usersRoutes } from "../features/users/routes";
import { parseQuery, queryString } from "../lib/url";
import { Crashed, NotFound } from "../ui/states";
import { root } from "./root";

const routeTree = root.addChildren([
  ...accessRoutes,
  ...alertsRoutes,
  ...blastRoutes,
  ...calibrationRoutes,
  ...captureRoutes,
  ...changesRoutes,
  ...dashboardsRoutes,
  ...datasetsRoutes,
  ...doctorRoutes,
  ...drillsRoutes,
  ...experimentsRoutes,
  ...feedbackRoutes,
  ...forwardingRoutes,
  ...guardrailsRoutes,
  ...incidentsRoutes,
  ...issuersRoutes,
  ...ledgerRoutes,
  ...peopleRoutes,
  ...playgroundRoutes,
  ...privacyRoutes,
  ...promptsRoutes,
  ...registryRoutes,
  runRoute,
  ...runsRoutes,
  ...safetyRoutes,
  ...samplingRoutes,
  ...scoresRoutes,
  ...sessionsRoutes,
  ...settingsRoutes,
  ...statusRoutes,
  ...trialsRoutes,
  ...usersRoutes,
]);

export const router = createRouter({
  routeTree,
  parseSearch: parseQuery,
  stringifySearch: queryString,
  defaultNotFoundComponent: NotFound,
  defaultErrorComponent: Crashed,
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}
