import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { get } from "../../api/client";
import { toParameters } from "../../api/queries";
import type { Reply } from "../../api/types";
import type { TimeRange } from "../../lib/timeRange";

export type SafetyCase = Reply<"/safety-case">;
export type Agent = Reply<"/agents">["items"][number];

export interface Question extends TimeRange {
  agent: string;
  release?: string;
}

const TRAILING_REFRESH_MS = 5_000;

export function caseQuery(question: Question) {
  return queryOptions({
    queryKey: ["/safety-case", question],
    queryFn: ({ signal }) => get<SafetyCase>("/safety-case", toParameters(question), signal),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => state.data?.is_current === false && TRAILING_REFRESH_MS,
  });
}
