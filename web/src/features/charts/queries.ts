import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import { request } from "../../api/client";
import { items } from "../../api/queries";
import type { components } from "../../api/schema";
import type { Reply, Schema } from "../../api/types";
import { type TimeRange, timeBounds } from "../../lib/timeRange";

export type Chart = Schema<"Chart">;
export type ChartRequest = Partial<Chart> & Pick<Chart, "metrics">;
export type Drawing = Schema<"Drawing">;
export type Drawings = Schema<"Drawings">;
export type Series = Drawing["series"][number];
export type Unit = Drawing["unit"];
export type Metric = Reply<"/metrics/catalogue">["items"][number];
export type MetricName = Metric["name"];
export type Split = NonNullable<components["schemas"]["Chart"]["split"]>;

/** What a reader has chosen for all the charts of a page. */
export interface View extends TimeRange {
  filter?: string;
  split?: string;
  bucket?: string;
}

const REFRESH_MS = 30_000;
export const TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const catalogueQuery = queryOptions({
  ...items<Metric>("/metrics/catalogue"),
  staleTime: Infinity,
});

export function drawingsQuery(charts: ChartRequest[], view: View) {
  return queryOptions({
    queryKey: ["/drawings", charts, view],
    queryFn: async ({ signal }): Promise<Drawings> => {
      const { filter, split, bucket } = view;
      const body = JSON.stringify({
        charts,
        filter,
        split,
        bucket,
        ...timeBounds(view),
        time_zone: TIME_ZONE,
      });
      const headers = { "Content-Type": "application/json" };
      return JSON.parse(await request("/drawings", { method: "POST", headers, body, signal }));
    },
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data && !view.until ? REFRESH_MS : false),
  });
}
