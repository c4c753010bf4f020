import { infiniteQueryOptions, keepPreviousData, queryOptions } from "@tanstack/react-query";
import { pagedItems, resource } from "../../api/queries";
import type { Reply } from "../../api/types";
import type { Parameters } from "../../lib/url";

export type Erasure = Reply<"/erasures/{erasure_id}">;
export type ErasurePreview = Pick<Erasure, "removed" | "kept" | "searched_mentions">;
export type Hold = Reply<"/holds">["items"][number];
export type Retention = Reply<"/retention">;
export type RetentionPreview = Reply<"/retention/preview">;

const WHILE_WORKING_MS = 1000;

export function isSweeping({ next_sweep_at }: Retention): boolean {
  return next_sweep_at !== null && Date.parse(next_sweep_at) - Date.now() < 3_600_000;
}

function watchedList<Item>(path: string, parameters: Parameters, isChanging?: (item: Item) => boolean) {
  return infiniteQueryOptions({
    ...pagedItems<Item>(path, parameters),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) =>
      isChanging && state.data?.pages.some((page) => page.items.some(isChanging)) ? WHILE_WORKING_MS : false,
  });
}

export const privacyQueries = {
  erasures: (user_id: string) =>
    watchedList<Erasure>("/erasures", { user_id }, (one) => one.status === "running"),
  holds: (state?: Hold["state"]) => watchedList<Hold>("/holds", { state }),
  retention: () =>
    queryOptions({
      ...resource<Retention>("/retention"),
      refetchInterval: ({ state }) => (state.data && isSweeping(state.data) ? WHILE_WORKING_MS : false),
    }),
};
