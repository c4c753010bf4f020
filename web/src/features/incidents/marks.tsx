import type { Incident } from "../../api/types";
import { label, plural } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";

const STATE_TONES: Record<Incident["state"], Tone> = { open: "open", regressed: "bad", resolved: "good" };
const SEVERITY_TONES: Record<Incident["severity"], Tone> = {
  critical: "bad",
  high: "bad",
  medium: "warn",
  low: "neutral",
};

export function StateBadge({ state }: { state: Incident["state"] }) {
  return <Badge tone={STATE_TONES[state]}>{label(state)}</Badge>;
}

export function Severity({ severity }: { severity: Incident["severity"] }) {
  return <Badge tone={SEVERITY_TONES[severity]}>{label(severity)}</Badge>;
}

export function Trend({ counts }: { counts: number[] }) {
  const most = Math.max(...counts, 1);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const summary = `${plural(total, "task")} in ${counts.length} days, ${counts.at(-1)} in the past 24 hours`;
  return (
    <span className="trend" role="img" aria-label={summary} title={summary}>
      {counts.map((count, day) => (
        <span key={day} data-empty={count === 0} style={{ height: `${(100 * count) / most}%` }} />
      ))}
    </span>
  );
}
