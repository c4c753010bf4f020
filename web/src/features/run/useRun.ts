import { useQuery } from "@tanstack/react-query";
import { getRouteApi } from "@tanstack/react-router";
import { queries } from "../../api/queries";

const route = getRouteApi("/runs/$traceId");

/** The run that the URL names, and the good runs that the reader chose to compare it with. */
export function useRun() {
  const traceId = route.useParams().traceId.toLowerCase();
  const baseline = route.useSearch({ select: (search) => search.baseline, structuralSharing: true });
  return { traceId, baseline, trace: useQuery(queries.trace(traceId)) };
}
