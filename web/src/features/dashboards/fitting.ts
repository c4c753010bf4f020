import type { Chart, Metric } from "../charts/queries";

/** Without whatever no longer goes with its first metric, its split or its style. */
export function fitted(chart: Chart, catalogue: Metric[]): Chart {
  const [first, ...others] = chart.metrics.flatMap(
    (name) => catalogue.find((one) => one.name === name) ?? [],
  );
  if (!first) return chart;
  const split =
    chart.style !== "number" && chart.split && first.splits.includes(chart.split) ? chart.split : null;
  const isSingle = split !== null || chart.style === "number";
  const beside = isSingle ? [] : others.filter((one) => goesWith(first, one));
  return {
    ...chart,
    split,
    metrics: [...new Set([first, ...beside].map(({ name }) => name))],
    percentiles: first.statistic === "percentile" ? chart.percentiles.slice(isSingle ? -1 : 0) : [],
    evaluator: first.splits.includes("evaluator") ? chart.evaluator : null,
    style: chart.style === "bars" && first.statistic !== "sum" ? null : chart.style,
  };
}

export function goesWith(first: Metric, other: Metric): boolean {
  return other !== first && other.unit === first.unit;
}
