import type { Overview } from "../../api/types";
import { cost, count, duration, tokens } from "../../lib/format";
import type { TimeRange } from "../../lib/timeRange";
import { Fact } from "../../ui/layout";
import { Histogram } from "./Histogram";

const NOTICEABLE_LAG_SECONDS = 5;

export function Totals({ overview, onZoom }: { overview: Overview; onZoom: (time: TimeRange) => void }) {
  const { runs, failed, usage, lag_seconds } = overview;
  return (
    <>
      <dl className="figures">
        <Fact name="Runs">{count(runs)}</Fact>
        <Fact name="Failed">
          <span className={failed ? "bad" : undefined}>{count(failed)}</span>
        </Fact>
        <Fact name="Median">{duration(overview.median_ms)}</Fact>
        <Fact name="p95">{duration(overview.p95_ms)}</Fact>
        <Fact name="Tokens">{tokens(usage)}</Fact>
        <Fact name="Cost">{cost(usage.cost)}</Fact>
        <Fact name="List trails by">
          {lag_seconds > NOTICEABLE_LAG_SECONDS && (
            <span className="warn">{duration(lag_seconds * 1000)}</span>
          )}
        </Fact>
      </dl>
      {overview.buckets.length > 0 && <Histogram overview={overview} onZoom={onZoom} />}
    </>
  );
}
