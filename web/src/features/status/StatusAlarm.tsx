import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";

const RECENT_MS = 3_600_000;

/** Exporters never show what was refused, so every page does. */
export function StatusAlarm() {
  const { data, error } = useQuery({ ...queries.status(), staleTime: 60_000, refetchInterval: 60_000 });
  const checks = useQuery({ ...queries.reconcilers(), staleTime: 60_000, refetchInterval: 60_000 });
  const refused = data?.refusals.some(({ last_at }) => Date.now() - Date.parse(last_at) < RECENT_MS);
  if (error || data?.store_error)
    return <span className="dot" data-tone="bad" role="img" aria-label="The server has a fault" />;
  if (data?.cluster?.warnings.length || data?.cluster?.processes.some(({ obstacle }) => obstacle))
    return <span className="dot" data-tone="warn" role="img" aria-label="The cluster needs attention" />;
  if (data?.jobs.some(({ error }) => error))
    return <span className="dot" data-tone="warn" role="img" aria-label="A background job is failing" />;
  if (checks.data?.items.some(({ state }) => state === "silent" || state === "failing"))
    return <span className="dot" data-tone="warn" role="img" aria-label="A reconciler is not working" />;
  if (data?.failing_backends)
    return <span className="dot" data-tone="warn" role="img" aria-label="Forwarding is failing" />;
  return (
    refused && (
      <span className="dot" data-tone="warn" role="img" aria-label="Data was refused in the last hour" />
    )
  );
}
