import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { EvaluatorsPage } from "./EvaluatorsPage";
import { RulesPage } from "./RulesPage";
import { ScoresPage } from "./ScoresPage";

export const scoresRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/evaluation",
    component: ScoresPage,
    validateSearch: texts(
      ...(["evaluator", "evaluator_version", "source", "release", "rule_id", "outcome", "by"] as const),
      ...(["range", "since", "until"] as const),
    ),
  }),
  createRoute({
    getParentRoute: () => root,
    path: "/evaluation/evaluators",
    component: EvaluatorsPage,
    validateSearch: texts("name", "version", "view", "type"),
  }),
  createRoute({
    getParentRoute: () => root,
    path: "/evaluation/rules",
    component: RulesPage,
    validateSearch: texts("evaluator"),
  }),
] as const;
