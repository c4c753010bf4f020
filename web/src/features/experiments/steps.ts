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
const LEAD_IN = 20;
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

type Part = { content?: unknown; name?: string; arguments?: unknown };

/** What a step holds, the most telling first. */
function texts({ kind, input, output, error }: Step): string[] {
  const part = kind === "llm" ? (output as { parts?: Part[] }[] | null)?.[0]?.parts?.[0] : undefined;
  const said = part?.name ? `${part.name} ${asText(part.arguments)}` : part?.content;
  const gist = ["tool", "action"].includes(kind) ? input : (said ?? output ?? input);
  const all = [gist, input, output, error].map((value) => (value == null ? "" : asText(value)));
  return kind === "llm" ? all.map((text) => text.replace(FRESH_IDS, "")) : all;
}

function content(step: Step): string {
  return [step.name, ...texts(step)].join("\n");
}

/** One line of the step, which begins shortly before its first difference from the other. */
export function excerpt(step: Step, other?: Step): string {
  const [own, others] = [texts(step), texts(other ?? step)];
  const differing = own.findIndex((text, place) => text !== others[place]);
  const [text = "", otherText = ""] = [own, others].map((all) => all[Math.max(differing, 0)]);
  let same = 0;
  while (differing >= 0 && text[same] === otherText[same]) same++;
  const start = same > 1.5 * LEAD_IN ? same - LEAD_IN : 0;
  return (start ? "…" : "") + text.slice(start, start + 400).replace(/\s+/g, " ");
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
