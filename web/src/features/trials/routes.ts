import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { TrialPage } from "./TrialPage";

export const trialsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/guardrails/try",
    component: TrialPage,
    validateSearch: texts("guardrail", "filter", "range", "since", "until"),
  }),
] as const;
