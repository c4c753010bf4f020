import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { SettingsPage } from "./SettingsPage";

export const settingsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/settings",
    component: SettingsPage,
    validateSearch: texts("model"),
  }),
] as const;
