import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { SELECTION, texts } from "../../lib/url";
import { WhatChangedPage } from "./WhatChangedPage";

export const changesRoutes = [
  createRoute({
    getParentRoute: () => root,
    path: "/what-changed",
    component: WhatChangedPage,
    validateSearch: texts("failing", ...SELECTION),
  }),
] as const;
