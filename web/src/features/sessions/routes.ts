import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { SELECTION, texts } from "../../lib/url";
import { SessionsPage } from "./SessionsPage";

export const sessionsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/sessions",
    component: SessionsPage,
    validateSearch: texts("id", ...SELECTION),
  }),
] as const;
