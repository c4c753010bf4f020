import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { AlertPage } from "./AlertPage";
import { AlertsPage } from "./AlertsPage";
import { DeliveriesPage } from "./Deliveries";
import { DestinationsPage } from "./DestinationsPage";
import { MutesPage } from "./Mutes";
import { EditRulePage, NewRulePage } from "./RuleForm";
import { RulesPage } from "./RulesPage";

const getParentRoute = () => root;

export const alertsRoutes = [
  createRoute({ getParentRoute, path: "/alerts", component: AlertsPage, validateSearch: texts("state") }),
  createRoute({ getParentRoute, path: "/alerts/$id", component: AlertPage }),
  createRoute({ getParentRoute, path: "/alerts/rules", component: RulesPage }),
  createRoute({ getParentRoute, path: "/alerts/rules/$id", component: EditRulePage }),
  createRoute({
    getParentRoute,
    path: "/alerts/new",
    component: NewRulePage,
    validateSearch: texts("kind", "metric", "filter", "split", "percentile", "evaluator"),
  }),
  createRoute({ getParentRoute, path: "/alerts/mutes", component: MutesPage }),
  createRoute({
    getParentRoute,
    path: "/alerts/deliveries",
    component: DeliveriesPage,
    validateSearch: texts("state"),
  }),
  createRoute({ getParentRoute, path: "/alerts/destinations", component: DestinationsPage }),
] as const;
