import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { get, post, remove } from "../../api/client";
import { pagedItems, tracePath } from "../../api/queries";
import { queryClient } from "../../api/queryClient";
import type * as Api from "../../api/types";

const REFRESH_MS = 10_000;

function drillPath(id: string): string {
  return `/drills/${encodeURIComponent(id)}`;
}

export function drillQuery(id: string) {
  return queryOptions({
    queryKey: ["/drills", "one", id],
    queryFn: ({ signal }) => get<Api.Drill>(drillPath(id), {}, signal),
    refetchInterval: ({ state }) => (state.data && !state.data.result ? REFRESH_MS : false),
  });
}

export function explanationQuery(id: string) {
  return queryOptions({
    queryKey: ["/drills", "explanation", id],
    queryFn: ({ signal }) => get<Api.Explanation>(`${drillPath(id)}/explanation`, {}, signal),
  });
}

export const drillsQuery = pagedItems<Api.Drill>("/drills");

export function scoreboardQuery(source: string | undefined) {
  return queryOptions({
    queryKey: [...drillsQuery.queryKey, "scoreboard", source],
    queryFn: ({ signal }) => get<Api.Scoreboard>("/drills/scoreboard", { source }, signal),
    placeholderData: keepPreviousData,
  });
}

function ofRun<Reply>(traceId: string, part: string) {
  const path = `${tracePath(traceId)}/${part}`;
  return queryOptions({ queryKey: [path], queryFn: ({ signal }) => get<Reply>(path, {}, signal) });
}

export const draftQuery = (traceId: string) => ofRun<Api.DrillDraft>(traceId, "drill-draft");
export const evidenceQuery = (traceId: string) => ofRun<Api.RecordedEvidence>(traceId, "recorded-evidence");

async function change(path: string, body: unknown): Promise<Api.Drill> {
  const drill = await post<Api.Drill>(path, body);
  queryClient.setQueryData(drillQuery(drill.id).queryKey, drill);
  queryClient.invalidateQueries({ queryKey: drillsQuery.queryKey });
  return drill;
}

export function createDrill(drill: {
  source: Api.Drill["source"];
  target_seconds: number;
  trace_id?: string;
  corrections?: Api.DrillDraft;
}) {
  return change("/drills", drill);
}

export function startDrill(id: string, participant: string) {
  return change(`${drillPath(id)}/start`, { participant });
}

export function answerDrill(id: string, answer: Api.DrillAnswer) {
  return change(`${drillPath(id)}/answer`, answer);
}

export async function deleteDrill(id: string) {
  await remove(drillPath(id));
  queryClient.invalidateQueries({ queryKey: drillsQuery.queryKey });
}
