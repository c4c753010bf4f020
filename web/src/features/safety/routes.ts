import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { SafetyCasePage } from "./SafetyCasePage";

export const safetyRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/safety-case",
    component: SafetyCasePage,
    validateSearch: texts("agent", "release", "range", "since", "until"),
  }),
] as const;
