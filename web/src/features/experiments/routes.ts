import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { ComparisonPage } from "./ComparisonPage";
import { ExperimentPage } from "./ExperimentPage";
import { ExperimentsPage } from "./ExperimentsPage";

export const experimentsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/experiments",
    component: ExperimentsPage,
    validateSearch: texts("dataset"),
  }),
  createRoute({
    getParentRoute: () => root,
    path: "/experiments/$id",
    component: ExperimentPage,
    validateSearch: texts("show", "q", "case"),
  }),
  createRoute({
    getParentRoute: () => root,
    path: "/experiments/$id/comparison",
    component: ComparisonPage,
    validateSearch: texts("baseline", "show", "q", "case"),
  }),
] as const;
