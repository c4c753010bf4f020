import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { GuardrailsPage } from "./GuardrailsPage";

export const guardrailsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/guardrails",
    component: GuardrailsPage,
    validateSearch: texts("name", "verdict", "filter", "range", "since", "until"),
  }),
] as const;
