const HOUR_MS = 3_600_000;

export const RANGES = [
  { id: "1h", label: "Last hour", ms: HOUR_MS },
  { id: "24h", label: "Last 24 hours", ms: 24 * HOUR_MS },
  { id: "7d", label: "Last 7 days", ms: 7 * 24 * HOUR_MS },
  { id: "30d", label: "Last 30 days", ms: 30 * 24 * HOUR_MS },
];

/** Either `range`, which ends now, or fixed bounds. With neither it is all time. */
export interface TimeRange {
  range?: string;
  since?: string;
  until?: string;
}

export const ALL_TIME: TimeRange = { range: undefined, since: undefined, until: undefined };

export function timeBounds({ range, since, until }: TimeRange): { since?: string; until?: string } {
  const relative = RANGES.find(({ id }) => id === range);
  return relative ? { since: new Date(Date.now() - relative.ms).toISOString() } : { since, until };
}
