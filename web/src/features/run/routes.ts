import { createRoute } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import { queryClient } from "../../api/queryClient";
import { root } from "../../app/root";
import { texts } from "../../lib/url";
import { ComparisonTab } from "../comparison/ComparisonTab";
import { ConversationTab } from "../conversation/ConversationTab";
import { ExplanationOrEvidence } from "../drills/EvidenceTab";
import { ScoresTab } from "../scores/ScoresTab";
import { TraceTab } from "../trace/TraceTab";
import { RunPage } from "./RunPage";

function baselines({ baseline }: Record<string, unknown>): { baseline?: string[] } {
  return { baseline: baseline ? [baseline].flat().map(String) : undefined };
}

function ofTab<Name extends string>(...names: Name[]) {
  return (search: Record<string, unknown>) => ({ ...texts(...names)(search), ...baselines(search) });
}

const run = createRoute({
  getParentRoute: () => root,
  path: "/runs/$traceId",
  component: RunPage,
  loader: ({ params }) => void queryClient.prefetchQuery(queries.trace(params.traceId.toLowerCase())),
  shouldReload: false,
  gcTime: 0,
  remountDeps: ({ params }) => params.traceId,
  validateSearch: baselines,
});
const getParentRoute = () => run;

const tabs = [
  createRoute({
    getParentRoute,
    path: "/",
    component: TraceTab,
    validateSearch: ofTab("span", "view", "find", "duplicates"),
  }),
  createRoute({
    getParentRoute,
    path: "explanation",
    component: ExplanationOrEvidence,
    validateSearch: ofTab("evidence", "find"),
  }),
  createRoute({
    getParentRoute,
    path: "conversation",
    component: ConversationTab,
    validateSearch: ofTab("span"),
  }),
  createRoute({
    getParentRoute,
    path: "comparison",
    component: ComparisonTab,
    validateSearch: ofTab("evidence", "expected"),
  }),
  createRoute({ getParentRoute, path: "scores", component: ScoresTab }),
] as const;

export const runRoute = run.addChildren(tabs);
