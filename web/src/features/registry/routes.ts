import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { AgentPage } from "./AgentPage";
import { AgentsPage } from "./AgentsPage";
import { ReleaseComparisonPage } from "./ReleaseComparisonPage";

export const registryRoutes = [
  createRoute({ getParentRoute: () => root, path: "/agents", component: AgentsPage }),
  createRoute({
    getParentRoute: () => root,
    path: "/agents/$name",
    component: AgentPage,
    validateSearch: texts("release"),
  }),
  createRoute({
    getParentRoute: () => root,
    path: "/agents/$name/comparison",
    component: ReleaseComparisonPage,
    validateSearch: texts("from", "to"),
  }),
] as const;
