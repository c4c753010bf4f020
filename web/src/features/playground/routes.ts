import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { PlaygroundPage } from "./PlaygroundPage";

export const playgroundRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/playground",
    component: PlaygroundPage,
    validateSearch: texts("prompt", "version", "trace", "span"),
  }),
] as const;
