/** The colours of series, as names of CSS variables. A value keeps its colour from chart to chart. */

const SLOTS = [1, 2, 3, 4, 5, 6, 7].map((slot) => `--series-${slot}`);
const REST = "--series-rest";
const [GOOD, DOUBT, BAD] = ["--series-good", "--series-doubt", "--series-bad"];

const MEANINGS: Record<string, Record<string, string>> = {
  status: { ok: "--series-1", paused: DOUBT, error: BAD },
  outcome: { pass: GOOD, scored: "--series-1", unscored: REST, fail: BAD },
  sentiment: { good: GOOD, neutral: REST, bad: BAD },
  final_state: {
    confirmed: GOOD,
    pending: REST,
    unverified: DOUBT,
    duplicated: BAD,
    mismatch: "--series-worse",
    absent: "--series-missing",
  },
};

const given = new Map<string, Map<string, string>>();

/** Two series of one chart never share a colour. To that end a value may borrow another in that chart. */
export function colours(split: string | null, keys: (string | null)[]): string[] {
  if (!split) return keys.map((_, index) => SLOTS[index % SLOTS.length] as string);
  const meanings = MEANINGS[split];
  if (meanings) return keys.map((key) => meanings[key ?? ""] ?? REST);
  const known = given.get(split) ?? new Map<string, string>();
  given.set(split, known);
  const taken = new Set<string>();
  const kept = keys.map((key) => {
    const colour = key === null ? REST : known.get(key);
    return colour && !taken.has(colour) && taken.add(colour) ? colour : undefined;
  });
  return kept.map((colour, index) => {
    if (colour) return colour;
    const uses = (slot: string) => [...known.values()].filter((one) => one === slot).length;
    const [free = REST] = SLOTS.filter((slot) => !taken.has(slot)).sort((a, b) => uses(a) - uses(b));
    const key = keys[index] as string;
    taken.add(free);
    if (!known.has(key)) known.set(key, free);
    return free;
  });
}
