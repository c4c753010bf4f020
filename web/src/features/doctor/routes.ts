import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { DoctorPage } from "./DoctorPage";

export const doctorRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/doctor",
    component: DoctorPage,
    validateSearch: texts("workflow", "filter", "range", "since", "until"),
  }),
] as const;
