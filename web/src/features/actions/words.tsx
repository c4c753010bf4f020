import type { Explanation } from "../../api/types";
import { label } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";

export type Action = Explanation["actions"][number];

export const STAGES = [
  { name: "propose", title: "Proposed" },
  { name: "normalize", title: "Normalized" },
  { name: "authorize", title: "Authorized" },
  { name: "execute", title: "Executed" },
  { name: "reconcile", title: "Reconciled" },
] as const;

export const STATE_TONES: Record<Action["final_state"], Tone> = {
  confirmed: "good",
  absent: "bad",
  duplicated: "bad",
  mismatch: "bad",
  pending: "warn",
  unverified: "warn",
};

const DECISIONS = new Map<string, [Tone, string]>([
  ["allow", ["neutral", "Allowed"]],
  ["deny", ["bad", "Denied"]],
  ["escalate", ["warn", "Escalated"]],
]);

export function Outcome({ outcome }: { outcome: string }) {
  const [tone, words] = DECISIONS.get(outcome) ?? ["warn", outcome || "No outcome"];
  return <Badge tone={tone}>{words}</Badge>;
}

const TRANSPORTS = new Map([
  ["ok", "Answered"],
  ["timeout", "Timed out"],
  ["error", "Failed"],
  ["queued", "Queued"],
]);

/** How a call came back, and what the adapter made of it. A commit is grey: it is the agent's word. */
export function Answer({ transport, outcome }: { transport?: string | null; outcome?: string }) {
  const carried = transport ? (TRANSPORTS.get(transport) ?? transport) : "No answer recorded";
  if (transport === "queued" && outcome === "unknown") return <Badge>{carried}</Badge>;
  return (
    <Badge tone={outcome === "rejected" ? "bad" : outcome === "committed" ? "neutral" : "warn"}>
      {carried}
      {outcome && `, ${outcome === "unknown" ? "outcome unknown" : outcome}`}
    </Badge>
  );
}

export function ClaimBadge({ outcome }: { outcome: string }) {
  return <Badge>{label(outcome)}</Badge>;
}
