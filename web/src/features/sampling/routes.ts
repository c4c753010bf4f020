import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { SamplingPage } from "./SamplingPage";

export const samplingRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/settings/sampling",
    component: SamplingPage,
    validateSearch: texts("reason"),
  }),
] as const;
