import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { InboxPage } from "./InboxPage";
import { IncidentPage } from "./IncidentPage";

export const incidentsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/",
    component: InboxPage,
    validateSearch: texts("state", "q"),
  }),
  createRoute({ getParentRoute: () => root, path: "/incidents/$id", component: IncidentPage }),
] as const;
