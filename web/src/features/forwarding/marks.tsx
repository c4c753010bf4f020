import { label } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";
import type { Backend } from "./queries";

const TONES: Record<Backend["state"], Tone> = {
  current: "good",
  sending: "accent",
  failing: "bad",
  paused: "warn",
};

export function StateBadge({ backend: { state } }: { backend: Backend }) {
  return <Badge tone={TONES[state]}>{state === "current" ? "Up to date" : label(state)}</Badge>;
}
