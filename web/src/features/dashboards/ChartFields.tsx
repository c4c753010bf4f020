import { useQuery } from "@tanstack/react-query";
import { X } from "lucide-react";
import { queries } from "../../api/queries";
import { label } from "../../lib/format";
import { Segmented } from "../../ui/Segmented";
import type { Chart, Metric, MetricName, Split } from "../charts/queries";
import { fitted, goesWith } from "./fitting";
import { splitName } from "./wording";

interface Props {
  chart: Chart;
  /** With its defaults filled in. */
  drawn?: Chart;
  catalogue: Metric[];
  onChange: (chart: Chart) => void;
}

const PERCENTILES = [50, 90, 95, 99];
const MOST_METRICS = 4;

function MetricOptions({ metrics }: { metrics: Metric[] }) {
  return [...new Set(metrics.map(({ group }) => group))].map((group) => (
    <optgroup key={group} label={group}>
      {metrics
        .filter((one) => one.group === group)
        .map(({ name, title }) => (
          <option key={name} value={name}>
            {title}
          </option>
        ))}
    </optgroup>
  ));
}

function Percentiles({
  chosen,
  isSingle,
  onChoose,
}: {
  chosen: number[];
  isSingle: boolean;
  onChoose: (chosen: number[]) => void;
}) {
  const ascending = (levels: number[]) => [...new Set(levels)].sort((a, b) => a - b);
  const toggled = (level: number) =>
    chosen.includes(level) ? chosen.filter((one) => one !== level) : ascending([...chosen, level]);
  return (
    <fieldset className="segmented" aria-label="Percentiles">
      {ascending([...PERCENTILES, ...chosen]).map((level) => (
        <button
          key={level}
          type="button"
          aria-pressed={chosen.includes(level)}
          onClick={() => onChoose(isSingle ? [level] : toggled(level))}
        >
          p{level}
        </button>
      ))}
    </fieldset>
  );
}

export function ChartFields({ chart, drawn, catalogue, onChange }: Props) {
  const set = (changes: Partial<Chart>) => onChange(fitted({ ...chart, ...changes }, catalogue));
  const named = (name?: string) => catalogue.find((one) => one.name === name);
  const metric = named(chart.metrics[0]);
  const isOfScores = Boolean(metric?.splits.includes("evaluator"));
  const evaluators = useQuery({ ...queries.filterValues("score.", ""), enabled: isOfScores }).data ?? [];
  const isSingle = chart.split !== null || chart.style === "number";
  const companions = catalogue.filter(
    (one) => metric && goesWith(metric, one) && !chart.metrics.includes(one.name),
  );
  const styles = (["lines", "bars", "number"] as const).filter(
    (one) => one !== "bars" || metric?.statistic === "sum",
  );

  function chooseMetric(name: MetricName) {
    set({ metrics: [name], split: named(name)?.usual_split ?? chart.split });
  }

  return (
    <>
      <label className="labelled">
        Metric
        <select
          className="field"
          value={chart.metrics[0]}
          onChange={({ target }) => chooseMetric(target.value as MetricName)}
        >
          <MetricOptions metrics={catalogue} />
        </select>
      </label>
      <p className="faint small">{metric?.description}</p>
      {chart.metrics.slice(1).map((name) => (
        <p key={name} className="row">
          <span className="grow">and {named(name)?.title}</span>
          <button
            type="button"
            className="icon-button"
            aria-label={`Remove ${named(name)?.title}`}
            onClick={() => set({ metrics: chart.metrics.filter((one) => one !== name) })}
          >
            <X />
          </button>
        </p>
      ))}
      {!isSingle && companions.length > 0 && chart.metrics.length < MOST_METRICS && (
        <select
          className="field muted"
          aria-label="Add a metric"
          value=""
          onChange={({ target }) => set({ metrics: [...chart.metrics, target.value as MetricName] })}
        >
          <option value="">Add a metric…</option>
          <MetricOptions metrics={companions} />
        </select>
      )}
      {metric?.statistic === "percentile" && (
        <Percentiles
          chosen={chart.percentiles.length ? chart.percentiles : (drawn?.percentiles ?? [])}
          isSingle={isSingle}
          onChoose={(percentiles) => set({ percentiles })}
        />
      )}
      {isOfScores && (
        <label className="labelled">
          Evaluator
          <select
            className="field"
            value={chart.evaluator ?? ""}
            onChange={({ target }) => set({ evaluator: target.value || null })}
          >
            <option value="">All</option>
            {[...new Set([...evaluators, ...(chart.evaluator ? [chart.evaluator] : [])])].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      )}
      <label className="labelled">
        Split by
        <select
          className="field"
          disabled={chart.style === "number"}
          value={chart.split ?? ""}
          onChange={({ target }) => set({ split: (target.value || null) as Split | null })}
        >
          <option value="">Nothing</option>
          {metric?.splits.map((split) => (
            <option key={split} value={split}>
              {label(splitName(split))}
            </option>
          ))}
        </select>
      </label>
      <Segmented
        label="Style"
        options={styles.map((value) => ({ value, label: label(value) }))}
        value={chart.style ?? drawn?.style ?? null}
        onChoose={(style) => set({ style })}
      />
    </>
  );
}
