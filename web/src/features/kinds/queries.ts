import { infiniteQueryOptions } from "@tanstack/react-query";
import { get } from "../../api/client";
import { resource, spanPath } from "../../api/queries";
import type { MemoryPast, MemoryUse, Page, Progress, SpanRef } from "../../api/types";

export function progressQuery(span: SpanRef) {
  return resource<Progress>(`${spanPath(span)}/progress`);
}

export function memoryPastQuery(span: SpanRef) {
  return resource<MemoryPast>(`${spanPath(span)}/memory`);
}

export function memoryHistoryQuery({ key, tenant }: MemoryPast, operation?: MemoryUse["operation"]) {
  const question = { key, tenant: tenant ?? undefined, operation };
  return infiniteQueryOptions({
    queryKey: ["/memory/history", question],
    queryFn: ({ signal, pageParam }) =>
      get<Page<MemoryUse>>("/memory/history", { ...question, cursor: pageParam, limit: 20 }, signal),
    initialPageParam: "",
    getNextPageParam: (page) => page.next_cursor,
    select: (data) => data.pages.flatMap((page) => page.items),
  });
}
