import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import { useMay } from "../people/me";
import { useRun } from "./useRun";

/** A larger trace is explained only when the reader asks, so that its spans load without waiting for that. */
const MOST_SPANS_EXPLAINED_UNASKED = 1000;

export function useExplanationAtHand() {
  const { traceId, baseline, trace } = useRun();
  const enabled =
    useMay("evidence") && trace.data !== undefined && trace.data.spans.length <= MOST_SPANS_EXPLAINED_UNASKED;
  return useQuery({ ...queries.explanation(traceId, baseline), enabled }).data;
}
