import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { StatusPage } from "./StatusPage";

export const statusRoutes = [
  createRoute({ getParentRoute: () => root, path: "/status", component: StatusPage }),
] as const;
