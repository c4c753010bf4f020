import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { FeedbackPage } from "./FeedbackPage";

export const feedbackRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/evaluation/feedback",
    component: FeedbackPage,
    validateSearch: texts("kind", "rating", "range", "since", "until"),
  }),
] as const;
