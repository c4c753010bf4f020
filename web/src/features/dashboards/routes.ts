import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { DashboardsPage } from "./DashboardsPage";

export const dashboardsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/dashboards",
    component: DashboardsPage,
    validateSearch: texts("id", "filter", "split", "range", "since", "until"),
  }),
] as const;
