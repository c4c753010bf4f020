import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import type { Reconcilers, ServerStatus } from "../../api/types";

const RECENT_MS = 3_600_000;
const SELDOM = { staleTime: 60_000, refetchInterval: 60_000 };

function worryIn({ cluster, jobs, failing_backends, refusals }: ServerStatus, checks?: Reconcilers) {
  if (cluster?.stores.some(({ fault }) => fault)) return "A store is down";
  if (cluster?.warnings.length || cluster?.processes.some(({ obstacle }) => obstacle))
    return "The cluster needs attention";
  if (jobs.some(({ error }) => error)) return "A background job is failing";
  if (checks?.items.some(({ state }) => state === "silent" || state === "failing"))
    return "A reconciler is not working";
  if (failing_backends) return "Forwarding is failing";
  if (refusals.some(({ last_at }) => Date.now() - Date.parse(last_at) < RECENT_MS))
    return "Data was refused in the last hour";
}

/** The gravest thing that is wrong with the server, if anything is. */
export function useTrouble(): { tone: "bad" | "warn"; text: string } | undefined {
  const { data, error } = useQuery({ ...queries.status(), ...SELDOM });
  const checks = useQuery({ ...queries.reconcilers(), ...SELDOM });
  if (error) return { tone: "bad", text: "The server has a fault" };
  if (data?.store_error) return { tone: "bad", text: "Spans cannot be stored" };
  const worry = data && worryIn(data, checks.data);
  return worry ? { tone: "warn", text: worry } : undefined;
}

/** Exporters never show what was refused, so every page does. */
export function StatusAlarm() {
  const trouble = useTrouble();
  return trouble && <span className="dot" data-tone={trouble.tone} role="img" aria-label={trouble.text} />;
}
