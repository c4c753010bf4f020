import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import { pagedItems, resource, tracePath } from "../../api/queries";
import type { Reply } from "../../api/types";

export type Sampling = Reply<"/sampling">;
export type ReasonCount = Sampling["reasons"][number];
export type DecidedRun = Reply<"/sampling/kept">["items"][number];
export type Policy = Pick<Sampling, "enabled" | "rate" | "grace_seconds" | "good_runs" | "rules">;

export interface Preview {
  runs: number;
  kept_runs: number;
  dropped_runs: number;
  bytes: number;
  dropped_bytes: number;
  reasons: ReasonCount[];
  kept_examples: DecidedRun[];
  dropped_examples: DecidedRun[];
  notes: string[];
}

const WHILE_DUE_MS = 5000;

export const samplingQueries = {
  state: () =>
    queryOptions({
      ...resource<Sampling>("/sampling"),
      refetchInterval: ({ state }) => (state.data?.backlog.next_sweep_at ? WHILE_DUE_MS : false),
    }),
  kept: (reason: string | undefined, keptRuns: number) =>
    infiniteQueryOptions({
      ...pagedItems<DecidedRun>("/sampling/kept", { reason }, keptRuns),
      placeholderData: keepPreviousData,
    }),
  ofRun: (traceId: string) =>
    resource<Reply<"/traces/{trace_id}/sampling">>(`${tracePath(traceId)}/sampling`),
};
