import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { SELECTION, texts } from "../../lib/url";
import { BlastRadiusPage } from "./BlastRadiusPage";

export const blastRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/blast-radius",
    component: BlastRadiusPage,
    validateSearch: texts("kind", "name", "version", "tenant", "value", "view", ...SELECTION),
  }),
] as const;
