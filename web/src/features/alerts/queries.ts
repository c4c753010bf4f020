import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import { post } from "../../api/client";
import { items, pages, resource } from "../../api/queries";
import type { Page, Schema } from "../../api/types";

export type Alert = Schema<"Alert">;
export type AlertList = Schema<"AlertList">;
export type AlertRule = Schema<"AlertRule">;
export type Condition = AlertRule["condition"];
export type Kind = Condition["kind"];
export type Delivery = Schema<"Delivery">;
export type Destination = Schema<"AlertDestination">;
export type Mute = Schema<"Mute">;

const REFRESH_MS = 5000;

function live<Reply>(path: string) {
  return queryOptions({ ...resource<Reply>(path), refetchInterval: REFRESH_MS });
}

function liveItems<Item>(path: string) {
  return queryOptions({ ...items<Item>(path), refetchInterval: REFRESH_MS });
}

function livePages<Reply extends { next_cursor: string | null }>(
  path: string,
  parameters: Record<string, string | string[] | undefined>,
) {
  return infiniteQueryOptions({
    ...pages<Reply>(path, parameters),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.pages.length === 1 ? REFRESH_MS : false),
  });
}

export const alertQueries = {
  list: (isPast: boolean) =>
    livePages<AlertList>("/alerts", { state: isPast ? ["resolved"] : ["firing", "pending"] }),
  tally: () => resource<AlertList>("/alerts", { state: "firing", limit: 1 }),
  alert: (id: string) => live<Alert>(`/alerts/${encodeURIComponent(id)}`),
  rules: () => liveItems<AlertRule>("/alert-rules"),
  mutes: () => liveItems<Mute>("/alert-mutes"),
  destinations: () => liveItems<Destination>("/alert-destinations"),
  deliveries: (question: { state?: string; alert_id?: string }) =>
    livePages<Page<Delivery>>("/alert-deliveries", question),
  preview: (request: unknown) =>
    queryOptions({
      queryKey: ["/alert-rules/preview", request],
      queryFn: ({ signal }) => post<Schema<"AlertPreview">>("/alert-rules/preview", request, signal),
      placeholderData: keepPreviousData,
      refetchOnWindowFocus: false,
    }),
};
