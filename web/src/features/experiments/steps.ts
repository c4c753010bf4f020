import { asText } from "../../lib/json";

export interface Step {
  kind: string;
  name: string;
  span_id: string;
  input: unknown;
  output: unknown;
  error: string | null;
}

export interface StepPair {
  baseline?: Step;
  candidate?: Step;
  differs: boolean;
}

const CALLS = ["llm", "tool", "action", "retrieval", "memory", "guardrail", "embedding"];
// Made anew in every run.
const FRESH_IDS = /"id": ?"[^"]*",?/g;
const MOST_CELLS = 1_000_000;

/** The steps that did something, without those that only hold others. A runner of one's own may send anything. */
export function callsOf(trajectory: Record<string, unknown> | null | undefined): Step[] {
  const steps = Array.isArray(trajectory?.steps) ? (trajectory.steps as (Step | null)[]) : [];
  return steps.filter(
    (step): step is Step => CALLS.includes(step?.kind ?? "") && typeof step?.name === "string",
  );
}

function matches(one: Step, other: Step): boolean {
  return one.kind === other.kind && (one.kind === "llm" || one.name === other.name);
}

function content({ kind, name, input, output, error }: Step): string {
  const text = asText([name, input, output, error]);
  return kind === "llm" ? text.replace(FRESH_IDS, "") : text;
}

/** Lines the two runs up on their longest common sequence of calls, or by place where they are too long. */
export function aligned(baseline: Step[], candidate: Step[]): StepPair[] {
  const isSmall = baseline.length * candidate.length <= MOST_CELLS;
  const common = isSmall ? commonLengths(baseline, candidate) : () => 0;
  const pairs: StepPair[] = [];
  let [left, right] = [0, 0];
  while (left < baseline.length || right < candidate.length) {
    const [one, other] = [baseline[left], candidate[right]];
    if (one && other && (!isSmall || matches(one, other))) {
      pairs.push({ baseline: one, candidate: other, differs: content(one) !== content(other) });
      [left, right] = [left + 1, right + 1];
    } else if (one && (!other || common(left + 1, right) >= common(left, right + 1))) {
      pairs.push({ baseline: one, differs: true });
      left++;
    } else {
      pairs.push({ candidate: other, differs: true });
      right++;
    }
  }
  return pairs;
}

function commonLengths(baseline: Step[], candidate: Step[]) {
  const width = candidate.length + 1;
  const lengths = new Uint32Array((baseline.length + 1) * width);
  const at = (left: number, right: number) => lengths[left * width + right] ?? 0;
  for (const [left, one] of [...baseline.entries()].reverse()) {
    for (const [right, other] of [...candidate.entries()].reverse()) {
      lengths[left * width + right] = matches(one, other)
        ? at(left + 1, right + 1) + 1
        : Math.max(at(left + 1, right), at(left, right + 1));
    }
  }
  return at;
}
