import { createRoute } from "@tanstack/react-router";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { DatasetPage } from "./DatasetPage";
import { DatasetsPage } from "./DatasetsPage";

export const datasetsRoutes = [
  createRoute({ getParentRoute: () => root, path: "/datasets", component: DatasetsPage }),
  createRoute({
    getParentRoute: () => root,
    path: "/datasets/$name",
    component: DatasetPage,
    validateSearch: texts("view", "version", "q", "case"),
  }),
] as const;
