import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { SELECTION, texts } from "../../lib/url";
import { RunsPage } from "./RunsPage";

export const runsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/runs",
    component: RunsPage,
    validateSearch: texts("q", "order", ...SELECTION),
  }),
] as const;
