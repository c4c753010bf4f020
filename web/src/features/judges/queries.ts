import { queryOptions } from "@tanstack/react-query";
import { items, resource, tracePath } from "../../api/queries";
import type { Reply } from "../../api/types";

export type Opinion = Reply<"/traces/{trace_id}/second-opinions">["items"][number];

export function opinionsPath(traceId: string): string {
  return `${tracePath(traceId)}/second-opinions`;
}

export const judgeQueries = {
  models: () => items<Reply<"/judges/models">["items"][number]>("/judges/models"),
  spend: () => queryOptions({ ...resource<Reply<"/judges/spend">>("/judges/spend"), staleTime: 0 }),
  opinions: (traceId: string, baseline?: string[]) => items<Opinion>(opinionsPath(traceId), { baseline }),
};
