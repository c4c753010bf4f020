import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { queries, tracePath } from "../../api/queries";
import type { TraceView } from "../../api/types";

const QUIET_AFTER_MS = 120_000;
const SHORTEST_PAUSE_MS = 3_000;

/** While a run may still be going, asks for its spans again, and renews its other views when more have come. */
export function useArrivingSpans(trace: TraceView | undefined): void {
  const client = useQueryClient();
  const traceId = trace?.trace_id;
  const spans = trace?.spans.length ?? 0;
  const endedAt = trace ? Date.parse(trace.started_at) + trace.duration_ms : 0;
  const spansBefore = useRef(0);

  useEffect(() => {
    if (!traceId) return;
    if (spansBefore.current && spansBefore.current !== spans) {
      client.invalidateQueries({
        predicate: ({ queryKey }) => String(queryKey[0]).startsWith(`${tracePath(traceId)}/`),
      });
    }
    spansBefore.current = spans;

    const ask = () => {
      if (document.hidden || Math.abs(Date.now() - endedAt) > QUIET_AFTER_MS) return;
      client.refetchQueries({ queryKey: queries.trace(traceId).queryKey }, { cancelRefetch: false });
    };
    const timer = setInterval(ask, SHORTEST_PAUSE_MS + spans);
    return () => clearInterval(timer);
  }, [client, traceId, spans, endedAt]);
}
