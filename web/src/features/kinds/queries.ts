import { pagedItems, resource, spanPath } from "../../api/queries";
import type { MemoryPast, MemoryUse, Progress, SpanRef } from "../../api/types";

export function progressQuery(span: SpanRef) {
  return resource<Progress>(`${spanPath(span)}/progress`);
}

export function memoryPastQuery(span: SpanRef) {
  return resource<MemoryPast>(`${spanPath(span)}/memory`);
}

export function memoryHistoryQuery({ key, tenant }: MemoryPast, operation?: MemoryUse["operation"]) {
  const question = { key, tenant: tenant ?? undefined, operation };
  return pagedItems<MemoryUse>("/memory/history", { ...question, limit: 20 });
}
