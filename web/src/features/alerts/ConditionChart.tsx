import { useMemo } from "react";
import { MetricChart } from "../charts/MetricChart";
import type { Mark } from "../charts/points";
import type { Condition } from "./queries";

const HOUR_MS = 3_600_000;
const MOST_STEPS = 700;

interface Props {
  condition: Condition;
  /** Of one alert, whose series alone is drawn. */
  labels?: Record<string, string>;
  /** When that alert began and ended. Without it, the last week is drawn. */
  around?: [string, string | null];
  marks?: Mark[];
}

/** The splits that a filter can name too. */
const FIELDS = ["workflow", "release", "model", "tool", "tenant", "user", "service", "environment", "status"];

function narrowed(filter: string, split: string | null, labels: Props["labels"]): string | undefined {
  const value = split && FIELDS.includes(split) ? labels?.[split] : undefined;
  return value ? `${filter ? `(${filter}) and ` : ""}${split} = ${JSON.stringify(value)}` : undefined;
}

/** What the rule measures, where that is a metric. */
export function ConditionChart({ condition, labels, around, marks }: Props) {
  const seconds = "window_seconds" in condition ? condition.window_seconds : 3600;
  const [began, ended] = around ?? [];
  const { time, rangeMs } = useMemo(() => {
    if (!began) return { time: { range: "7d" }, rangeMs: 168 * HOUR_MS };
    const margin = Math.max(24 * seconds * 1000, HOUR_MS);
    const since = Date.parse(began) - margin;
    const until = Math.min(ended ? Date.parse(ended) + margin / 4 : Infinity, Date.now() + 60_000);
    return {
      time: { since: new Date(since).toISOString(), until: new Date(until).toISOString() },
      rangeMs: until - since,
    };
  }, [began, ended, seconds]);
  if (condition.kind === "budget" || (condition.kind === "silence" && labels)) {
    const split = condition.kind === "budget" ? condition.split : "workflow";
    const filter = narrowed(condition.filter, split, labels);
    const metric = condition.kind === "budget" ? "cost" : "runs";
    return (
      <MetricChart
        metric={metric}
        filter={filter ?? condition.filter}
        split={filter ? null : split}
        time={time}
        marks={marks}
      />
    );
  }
  if (condition.kind !== "threshold" && condition.kind !== "change") return null;
  const filter = narrowed(condition.filter, condition.split, labels);
  const fits = rangeMs / 1000 / seconds <= MOST_STEPS;
  return (
    <MetricChart
      metric={condition.metric}
      filter={filter ?? condition.filter}
      split={filter ? null : condition.split}
      percentile={condition.percentile}
      evaluator={condition.evaluator}
      time={time}
      bucket={fits ? (seconds % 3600 ? `${seconds / 60}m` : `${seconds / 3600}h`) : undefined}
      threshold={
        condition.kind === "threshold" && fits && !Number.isNaN(condition.threshold)
          ? condition.threshold
          : undefined
      }
      marks={marks}
    />
  );
}
