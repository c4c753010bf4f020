import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import { get, patch } from "../../api/client";
import { pages } from "../../api/queries";
import type { Inbox, Incident } from "../../api/types";

const REFRESH_MS = 10_000;
const REFRESH_WHILE_BEHIND_MS = 1500;

export function inboxQuery(resolved: boolean) {
  const state = resolved ? ["resolved"] : ["regressed", "open"];
  return infiniteQueryOptions({
    ...pages<Inbox>("/incidents", { state }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) =>
      state.data?.pages[0]?.lag_seconds ? REFRESH_WHILE_BEHIND_MS : REFRESH_MS,
  });
}

function incidentPath(id: string): string {
  return `/incidents/${encodeURIComponent(id)}`;
}

export function incidentQuery(id: string) {
  return queryOptions({
    queryKey: [incidentPath(id)],
    queryFn: ({ signal }) => get<Incident>(incidentPath(id), {}, signal),
    refetchInterval: ({ state }) => (state.data ? REFRESH_MS : false),
  });
}

export function changeIncident(id: string) {
  return (change: { state?: "open" | "resolved"; owner?: string }) => patch(incidentPath(id), change);
}
