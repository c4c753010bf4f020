import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { CalibrationPage } from "./CalibrationPage";
import { QueuePage } from "./QueuePage";

export const calibrationRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/evaluation/queue",
    component: QueuePage,
    validateSearch: texts("evaluator", "take"),
  }),
  createRoute({
    getParentRoute: () => root,
    path: "/evaluation/calibration",
    component: CalibrationPage,
    validateSearch: texts("evaluator", "version", "show", "people", "judge"),
  }),
] as const;
