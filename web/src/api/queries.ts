import {
  type InfiniteData,
  infiniteQueryOptions,
  keepPreviousData,
  queryOptions,
  useMutation,
  useQueryClient,
} from "@tanstack/react-query";
import { type TimeRange, timeBounds } from "../lib/timeRange";
import type { Parameters } from "../lib/url";
import { get, getItems } from "./client";
import type * as Api from "./types";

const LIST_REFRESH_MS = 10_000;

export interface Selection extends TimeRange {
  filter?: string;
  order?: string;
  q?: string;
}

export function resource<Reply>(path: string, parameters: Parameters = {}) {
  return queryOptions({
    queryKey: [path, parameters],
    queryFn: ({ signal }) => get<Reply>(path, parameters, signal),
  });
}

export function items<Item>(path: string, parameters: Parameters = {}) {
  return queryOptions({
    queryKey: [path, parameters],
    queryFn: ({ signal }) => getItems<Item>(path, parameters, signal),
  });
}

/** A range such as the last hour is fixed only at the time of asking. */
export function toParameters(question: object): Parameters {
  const { range, since, until, ...rest }: TimeRange = question;
  return { ...rest, ...timeBounds({ range, since, until }) };
}

/** A list, read a page at a time, and anew when one of `renewedBy` changes. */
export function pages<Page extends { next_cursor: string | null }>(
  path: string,
  question: object = {},
  ...renewedBy: unknown[]
) {
  return infiniteQueryOptions({
    queryKey: [path, "pages", question, ...renewedBy],
    queryFn: ({ signal, pageParam }) =>
      get<Page>(path, { ...toParameters(question), cursor: pageParam }, signal),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
  });
}

/** Likewise, as the items of all pages that have been read. */
export function pagedItems<Item>(path: string, question: object = {}, ...renewedBy: unknown[]) {
  return {
    ...pages<Api.Page<Item>>(path, question, ...renewedBy),
    select: (data: InfiniteData<Api.Page<Item>>) => data.pages.flatMap((page) => page.items),
  };
}

function list<Item>(path: string, selection: Selection) {
  return pagedItems<Item>(path, { ...selection, limit: 50 });
}

/** A list that shows new arrivals until the reader pages on, and keeps its rows while the next ones load. */
function liveList<Item>(path: string, selection: Selection) {
  return infiniteQueryOptions({
    ...list<Item>(path, selection),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.pages.length === 1 ? LIST_REFRESH_MS : false),
  });
}

export function tracePath(traceId: string): string {
  return `/traces/${encodeURIComponent(traceId)}`;
}

export function spanPath({ trace_id, span_id }: Api.SpanRef): string {
  return `${tracePath(trace_id)}/spans/${encodeURIComponent(span_id)}`;
}

export const queries = {
  stats: () => resource<Api.Stats>("/stats"),
  status: () => resource<Api.ServerStatus>("/status"),
  reconcilers: () => resource<Api.Reconcilers>("/reconcilers"),
  tools: () => items<Api.ToolEffect>("/tools"),
  prices: () => items<Api.Price>("/prices"),
  filterFields: () => items<Api.FilterField>("/filter/fields"),
  filterValues: (field: string, prefix: string) => items<string>("/filter/values", { field, prefix }),

  search: (q: string) => list<Api.Run>("/search", { q }),
  runs: (selection: Selection) => liveList<Api.Run>("/runs", selection),
  sessions: (selection: Selection) => liveList<Api.RunGroup>("/sessions", selection),
  users: (selection: Selection) => liveList<Api.RunGroup>("/users", selection),
  overview: (selection: Selection) =>
    queryOptions({
      queryKey: ["/runs/overview", selection],
      queryFn: ({ signal }) => get<Api.Overview>("/runs/overview", toParameters(selection), signal),
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => (state.data ? LIST_REFRESH_MS : false),
    }),

  trace: (traceId: string) =>
    queryOptions({
      ...resource<Api.TraceView>(tracePath(traceId)),
      staleTime: 60_000,
      // Comparing ten thousand rows with their earlier copy costs more than drawing the few in view.
      structuralSharing: false,
    }),
  span: (span: Api.SpanRef) => resource<Api.SpanView>(spanPath(span)),
  conversation: (traceId: string) => items<Api.Turn>(`${tracePath(traceId)}/conversation`),
  matches: (traceId: string, q: string) => items<string>(`${tracePath(traceId)}/matches`, { q }),
  explanation: (traceId: string, baseline?: string[]) =>
    resource<Api.Explanation>(`${tracePath(traceId)}/explanation`, { baseline }),
  comparison: (traceId: string, baseline?: string[]) =>
    resource<Api.Comparison>(`${tracePath(traceId)}/comparison`, { baseline }),
};

/** A review, a tool's effect or a price can alter any reply, so every change refreshes them all. */
export function useChange<Input>(send: (input: Input) => Promise<void>) {
  const client = useQueryClient();
  return useMutation({ mutationFn: send, onSuccess: () => client.invalidateQueries() });
}
