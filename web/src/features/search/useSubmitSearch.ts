import { useQueryClient } from "@tanstack/react-query";
import { linkOptions, useRouter } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import type { Reply } from "../../api/types";
import { looksLikeSpanId, searchText } from "./pasted";

/** Where a run in a list leads: to its explanation, or to the span whose id was searched for. */
export function runLink(traceId: string, q = "") {
  return looksLikeSpanId(q)
    ? linkOptions({ to: "/runs/$traceId", params: { traceId }, search: { span: q.toLowerCase() } })
    : linkOptions({ to: "/runs/$traceId/explanation", params: { traceId } });
}

/** The runs of one task share their explanation, so its first run stands for them. */
function onlyMatch({ items, sampled_out, next_cursor }: Reply<"/search">) {
  const runs = [...items, ...sampled_out];
  const first = items.at(-1) ?? runs[0];
  const isOneTask = runs.every(
    (run) => run === first || (run.task_id && run.task_id === first?.task_id && run.tenant === first.tenant),
  );
  return isOneTask && !next_cursor ? first : undefined;
}

/** Shows the results, and goes straight on when they are all of one task. */
export function useSubmitSearch() {
  const router = useRouter();
  const client = useQueryClient();
  return async (typed: string) => {
    const q = searchText(typed);
    await router.navigate({ to: "/runs", search: { q: q || undefined } });
    if (!q) return;
    const results = router.state.location.href;
    await client.prefetchInfiniteQuery({ ...queries.search(q), staleTime: 0 });
    const found = client.getQueryData(queries.search(q).queryKey)?.pages[0] as Reply<"/search"> | undefined;
    const only = found && onlyMatch(found);
    if (only && router.state.location.href === results) {
      await router.navigate(runLink(only.trace_id, q));
    }
  };
}
