import { type Metric, TIME_ZONE } from "../charts/queries";
import type { Condition, Kind } from "./queries";

export const KINDS: Record<Kind, { name: string; hint: string }> = {
  duplicated_write: {
    name: "A duplicated write",
    hint: "The source of truth holds more records of an action than it should, such as a refund paid twice.",
  },
  incident: {
    name: "A new or regressed incident",
    hint: "A root cause is seen for the first time, or again after it was resolved.",
  },
  unverified_write: {
    name: "A write that stays unverified",
    hint: "A write was sent, and no reconciler has confirmed it.",
  },
  threshold: { name: "A metric beyond a threshold", hint: "Over a window that moves with the clock." },
  change: {
    name: "A change in a metric",
    hint: "Against the same time of day in the last week. A change that chance could explain is passed over.",
  },
  budget: { name: "A budget", hint: "Spend on models in a calendar day or month. Each share is told once." },
  judge_disagreement: {
    name: "A judge that disagrees with people",
    hint: "Its latest version, against the labels given under Evaluation → Labelling.",
  },
  silence: {
    name: "Silence from a workflow",
    hint: "No run has come. Time during which this server was down does not count.",
  },
};

/** For each unit: what a threshold is typed in, and what one of those is worth. */
export const THRESHOLD_UNITS: Record<Metric["unit"], [string, number]> = {
  ratio: [", in percent", 0.01],
  milliseconds: [", in seconds", 1000],
  usd: [", in US dollars", 1],
  tokens: [", in tokens", 1],
  count: ["", 1],
  number: ["", 1],
};

export function firstCondition(kind: Kind, filter: string): Condition {
  const ofAMetric = { filter, metric: "error_rate", split: null, percentile: 95, evaluator: null } as const;
  const patience = { min_samples: 10, hold_seconds: 0 };
  switch (kind) {
    case "duplicated_write":
      return { kind, filter };
    case "incident":
      return { kind, filter, min_severity: "low" };
    case "unverified_write":
      return { kind, filter, after_seconds: 3600, tool: null };
    case "threshold":
      return { kind, ...ofAMetric, ...patience, direction: "above", threshold: 0.05, window_seconds: 900 };
    case "change":
      return { kind, ...ofAMetric, ...patience, direction: "up", factor: 2, window_seconds: 3600 };
    case "budget":
      return { kind, filter, usd: 100, period: "month", shares: [0.8, 1], time_zone: TIME_ZONE, split: null };
    case "judge_disagreement":
      return { kind, evaluator: null, threshold: 0.2, window_seconds: 30 * 86_400, min_samples: 10 };
    case "silence":
      return { kind, filter, after_seconds: 3600, workflow: null };
  }
}

export function isComplete(condition: Condition): boolean {
  return !Object.values(condition).flat().some(Number.isNaN);
}
