import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { get, post } from "../../api/client";
import { resource, spanPath } from "../../api/queries";
import type { components } from "../../api/schema";
import type { Page, Reply, SpanRef } from "../../api/types";
import { parseExact } from "../../lib/json";
import type { Trial } from "../experiments/queries";
import type { PromptContent } from "../prompts/content";

export type RecordedCall = Reply<"/traces/{trace_id}/spans/{span_id}/playground">;
export type RecordedResult = RecordedCall["tool_results"][number];
export type Answer = RecordedCall["answer"];
export type ProposedCall = Answer["tool_calls"][number];
export type Batch = Reply<"/playground/batches/{batch_id}">;
export type BatchPreview = components["schemas"]["BatchPreview"];
export type StreamEvent = Omit<Required<components["schemas"]["PlaygroundEvent"]>, "answer"> & {
  answer: Answer | null;
};

export interface Model {
  provider: string;
  model: string;
}

export interface Filled {
  prompt: PromptContent;
  variables: Record<string, unknown>;
}

export const CASES_SHOWN = 20;

const PROGRESS_MS = 700;

export function batchPath(id: string): string {
  return `/playground/batches/${encodeURIComponent(id)}`;
}

export const playgroundQueries = {
  recordedCall: (span: SpanRef) => resource<RecordedCall>(`${spanPath(span)}/playground`),
  /** `order` is JSON, or empty while there is none. */
  preview: (order: string) =>
    queryOptions({
      queryKey: ["/playground/batch-previews", order],
      queryFn: ({ signal }) => post<BatchPreview>("/playground/batch-previews", parseExact(order), signal),
      enabled: order !== "",
      placeholderData: keepPreviousData,
      gcTime: 0,
    }),
  batch: (id: string) =>
    queryOptions({
      queryKey: [batchPath(id)],
      queryFn: ({ signal }) => get<Batch>(batchPath(id), {}, signal),
      enabled: id !== "",
      refetchInterval: ({ state }) => !state.error && state.data?.status === "running" && PROGRESS_MS,
    }),
  /** Read anew while some of the `runs` so far may be missing from them. */
  firstTrials: (id: string, runs: number, isRunning: boolean) =>
    queryOptions({
      queryKey: ["/experiments", id, "first trials"],
      queryFn: ({ signal }) => get<Page<Trial>>(`/experiments/${id}/trials`, { limit: CASES_SHOWN }, signal),
      refetchInterval: ({ state }) => {
        const read = state.data?.items ?? [];
        const hasGap = isRunning && read.some(({ position }) => position >= CASES_SHOWN);
        return !state.error && (read.length < Math.min(runs, CASES_SHOWN) || hasGap) && PROGRESS_MS;
      },
    }),
};
