import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { ForwardingPage } from "./ForwardingPage";

export const forwardingRoutes = [
  createRoute({ getParentRoute: () => root, path: "/settings/forwarding", component: ForwardingPage }),
] as const;
