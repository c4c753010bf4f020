import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { SELECTION, texts } from "../../lib/url";
import { UsersPage } from "./UsersPage";

export const usersRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/users",
    component: UsersPage,
    validateSearch: texts(...SELECTION),
  }),
] as const;
