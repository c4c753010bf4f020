import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { get, remove, send } from "../../api/client";
import { pagedItems, toParameters } from "../../api/queries";
import type { Reply } from "../../api/types";
import type { TimeRange } from "../../lib/timeRange";

export type FeedbackItem = Reply<"/feedback">["items"][number];
export type FeedbackSummary = Reply<"/feedback/summary">;

export interface Question extends TimeRange {
  trace_id?: string;
  session_id?: string;
  kind?: string;
  rating?: string;
}

export interface NewFeedback {
  trace_id?: string;
  session_id?: string;
  rating?: string;
  comment?: string;
  correction?: string;
}

export function feedbackQuery(question: Question, limit = 50) {
  return pagedItems<FeedbackItem>("/feedback", { ...question, limit });
}

export function summaryQuery(time: TimeRange) {
  return queryOptions({
    queryKey: ["/feedback/summary", time],
    queryFn: ({ signal }) => get<FeedbackSummary>("/feedback/summary", toParameters(time), signal),
    placeholderData: keepPreviousData,
  });
}

export async function addFeedback(feedback: NewFeedback): Promise<void> {
  await send("POST", "/feedback", feedback);
}

export function removeFeedback(id: string): Promise<void> {
  return remove(`/feedback/${encodeURIComponent(id)}`);
}
