import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { DrillPage } from "./DrillPage";
import { DrillsPage } from "./DrillsPage";
import { SetDrillPage } from "./SetDrillPage";

export const drillsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/drills",
    component: DrillsPage,
    validateSearch: texts("source"),
  }),
  createRoute({ getParentRoute: () => root, path: "/drills/$id", component: DrillPage }),
  createRoute({ getParentRoute: () => root, path: "/drills/set/$traceId", component: SetDrillPage }),
] as const;
