import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { PromptPage } from "./PromptPage";
import { PromptsPage } from "./PromptsPage";

const PERIOD = ["range", "since", "until"] as const;

export const promptsRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/prompts",
    component: PromptsPage,
    validateSearch: texts("view", "archived", "sign", ...PERIOD),
  }),
  createRoute({
    getParentRoute: () => root,
    path: "/prompts/$name",
    component: PromptPage,
    validateSearch: texts("view", "version", "from", "sign", ...PERIOD),
  }),
] as const;
