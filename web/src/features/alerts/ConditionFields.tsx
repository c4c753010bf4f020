import { useState } from "react";
import { label } from "../../lib/format";
import { DurationField } from "../../ui/DurationField";
import { Choice, TextField } from "../../ui/fields";
import type { Metric } from "../charts/queries";
import { THRESHOLD_UNITS } from "./conditions";
import { NumberField } from "./NumberField";
import type { Condition, Kind } from "./queries";

interface Props<Of extends Kind> {
  condition: Extract<Condition, { kind: Of }>;
  metrics: Metric[];
  set: (change: object) => void;
}

function Named({
  name,
  any,
  value,
  onChange,
}: {
  name: string;
  any: string;
  value: string | null;
  onChange: (value: string | null) => void;
}) {
  return (
    <TextField
      label={name}
      placeholder={any}
      maxLength={200}
      value={value ?? ""}
      onChange={(text) => onChange(text || null)}
    />
  );
}

function SplitChoice({
  metric,
  split,
  set,
}: {
  metric?: Metric;
  split: string | null;
  set: Props<Kind>["set"];
}) {
  const each = (metric?.splits ?? []).map((one): [string, string] => [
    one,
    `Each ${one.replace("_", " ")} by itself`,
  ]);
  return (
    <Choice
      label="Split"
      value={split ?? ""}
      options={[["", "All runs together"], ...each]}
      onChange={(next) => set({ split: next || null })}
    />
  );
}

function MetricFields({ condition, metrics, set }: Props<"threshold" | "change">) {
  const metric = metrics.find(({ name }) => name === condition.metric);
  const [typedIn, scale] = THRESHOLD_UNITS[metric?.unit ?? "number"];
  function choose(name: string) {
    const next = metrics.find((one) => one.name === name);
    set({
      metric: name,
      split: next?.splits.find((one) => one === condition.split) ?? null,
      evaluator: next?.splits.includes("evaluator") ? condition.evaluator : null,
      ...(condition.kind === "threshold" && next?.unit !== metric?.unit && { threshold: Number.NaN }),
    });
  }
  return (
    <>
      <Choice
        label="Metric"
        value={condition.metric}
        options={metrics.map(({ name, title }) => [name, title])}
        onChange={choose}
      />
      {metric?.statistic === "percentile" && (
        <NumberField
          label="Percentile"
          min={1}
          max={99.9}
          value={condition.percentile}
          onChange={(percentile) => set({ percentile })}
        />
      )}
      {metric?.splits.includes("evaluator") && (
        <Named
          name="Evaluator"
          any="All"
          value={condition.evaluator}
          onChange={(evaluator) => set({ evaluator })}
        />
      )}
      <Choice<string>
        label="Is"
        value={condition.direction}
        options={
          condition.kind === "threshold"
            ? [
                ["above", "Above"],
                ["below", "Below"],
              ]
            : [
                ["up", "Higher than usual"],
                ["down", "Lower than usual"],
                ["either", "Higher or lower"],
              ]
        }
        onChange={(direction) => set({ direction })}
      />
      {condition.kind === "threshold" ? (
        <NumberField
          key={metric?.unit}
          label={`Threshold${typedIn}`}
          scale={scale}
          value={condition.threshold}
          onChange={(threshold) => set({ threshold })}
        />
      ) : (
        <NumberField
          label="By a factor of at least"
          min={1.1}
          value={condition.factor}
          onChange={(factor) => set({ factor })}
        />
      )}
      <DurationField
        label="Over a window of"
        seconds={condition.window_seconds}
        onChange={(window_seconds) => set({ window_seconds })}
      />
      <DurationField
        label="It must hold for"
        seconds={condition.hold_seconds}
        onChange={(hold_seconds) => set({ hold_seconds })}
      />
      <SplitChoice metric={metric} split={condition.split} set={set} />
      {metric?.statistic !== "sum" && (
        <NumberField
          label="Fewest runs, calls or scores in the window"
          min={0}
          step={1}
          value={condition.min_samples}
          onChange={(min_samples) => set({ min_samples })}
        />
      )}
    </>
  );
}

function BudgetFields({ condition, metrics, set }: Props<"budget">) {
  const [shares, setShares] = useState(
    condition.shares.map((share) => Number((share * 100).toPrecision(10))).join(", "),
  );
  function changeShares(text: string) {
    setShares(text);
    set({
      shares: text
        .split(/[\s,;%]+/)
        .filter(Boolean)
        .map((percent) => Number(percent) / 100),
    });
  }
  return (
    <>
      <NumberField
        label="Budget, in US dollars"
        min={0}
        value={condition.usd}
        onChange={(usd) => set({ usd })}
      />
      <Choice
        label="For each"
        value={condition.period}
        options={[
          ["day", "Day"],
          ["month", "Month"],
        ]}
        onChange={(period) => set({ period })}
      />
      <TextField label="Tell at these percentages" required value={shares} onChange={changeShares} />
      <SplitChoice metric={metrics.find(({ name }) => name === "cost")} split={condition.split} set={set} />
      <TextField
        label="Time zone"
        required
        value={condition.time_zone}
        onChange={(time_zone) => set({ time_zone })}
      />
    </>
  );
}

export function ConditionFields({ condition, metrics, set }: Props<Kind>) {
  switch (condition.kind) {
    case "duplicated_write":
      return null;
    case "incident":
      return (
        <Choice
          label="Of at least this severity"
          value={condition.min_severity}
          options={["low", "medium", "high", "critical"].map((one) => [one, label(one)])}
          onChange={(min_severity) => set({ min_severity })}
        />
      );
    case "unverified_write":
    case "silence":
      return (
        <>
          <DurationField
            label="For longer than"
            seconds={condition.after_seconds}
            onChange={(after_seconds) => set({ after_seconds })}
          />
          {condition.kind === "silence" ? (
            <Named
              name="Workflow"
              any="Each that sends runs"
              value={condition.workflow}
              onChange={(workflow) => set({ workflow })}
            />
          ) : (
            <Named
              name="Tool"
              any="Any that writes"
              value={condition.tool}
              onChange={(tool) => set({ tool })}
            />
          )}
        </>
      );
    case "threshold":
    case "change":
      return <MetricFields condition={condition} metrics={metrics} set={set} />;
    case "budget":
      return <BudgetFields condition={condition} metrics={metrics} set={set} />;
    case "judge_disagreement":
      return (
        <>
          <Named
            name="Judge"
            any="Each by itself"
            value={condition.evaluator}
            onChange={(evaluator) => set({ evaluator })}
          />
          <NumberField
            label="On more than this percentage of runs"
            min={0}
            max={99}
            scale={0.01}
            value={condition.threshold}
            onChange={(threshold) => set({ threshold })}
          />
          <DurationField
            label="Labelled within"
            seconds={condition.window_seconds}
            onChange={(window_seconds) => set({ window_seconds })}
          />
          <NumberField
            label="Fewest labelled runs"
            min={0}
            step={1}
            value={condition.min_samples}
            onChange={(min_samples) => set({ min_samples })}
          />
        </>
      );
  }
}
