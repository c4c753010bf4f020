import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import type { TimeRange } from "../../lib/timeRange";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { ChartView, releaseMarks } from "./ChartView";
import type { Mark } from "./points";
import { type ChartRequest, drawingsQuery, type MetricName, type Split } from "./queries";

interface Props {
  metric: MetricName;
  filter?: string;
  split?: Split | null;
  percentile?: number | null;
  evaluator?: string | null;
  time: TimeRange;
  /** The size of a step, such as 5m. */
  bucket?: string;
  threshold?: number;
  marks?: Mark[];
  height?: number;
}

/** One metric over time, for any page. It fetches its own figures. */
export function MetricChart(props: Props) {
  const { metric, filter, split, percentile, evaluator, time, bucket, threshold, marks, height } = props;
  const percentiles = percentile != null && /latency|time_to/.test(metric) ? [percentile] : [];
  const style = threshold === undefined ? null : "lines"; // a threshold holds for each series, not for a stack
  const chart: ChartRequest = { metrics: [metric], filter, split, percentiles, evaluator, style };
  const query = useQuery(drawingsQuery([chart], { ...time, bucket }));
  const releases = query.data?.releases;
  const allMarks = useMemo(() => [...releaseMarks(releases), ...(marks ?? [])], [releases, marks]);
  return (
    <Loaded query={query}>
      {({ items: [drawing] }) =>
        drawing &&
        (drawing.problem ? (
          <Notice tone="warn">{drawing.problem}</Notice>
        ) : (
          <figure className="chart">
            <ChartView drawing={drawing} marks={allMarks} threshold={threshold} height={height} />
          </figure>
        ))
      }
    </Loaded>
  );
}
