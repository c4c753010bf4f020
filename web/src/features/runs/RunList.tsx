import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { queries, type Selection } from "../../api/queries";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { ExportRuns } from "../exports/Downloads";
import { FilterBar, filterMistake } from "../filter/FilterBar";
import { FirstRun } from "./FirstRun";
import { RunTable } from "./RunTable";
import { Unlisted, unlistedRuns } from "./SampledOut";
import { Totals } from "./Totals";

export function NothingMatches({ noun }: { noun: string }) {
  return (
    <Empty title={`No ${noun} match`}>
      <p>Widen the time range or loosen the filter.</p>
    </Empty>
  );
}

export function isNarrowed({ filter, range, since, until }: Selection): boolean {
  return Boolean(filter || range || since || until);
}

export function RunList({
  selection,
  onChange,
}: {
  selection: Selection;
  onChange: (change: Selection) => void;
}) {
  const { order, ...unordered } = selection;
  const runs = useInfiniteQuery(queries.runs(selection));
  const overview = useQuery(queries.overview(unordered)).data;
  const hasUnlisted = unlistedRuns(overview) > 0;

  if (runs.data?.length === 0 && !runs.isPlaceholderData && !isNarrowed(selection) && !hasUnlisted)
    return <FirstRun />;
  return (
    <>
      <FilterBar selection={selection} error={runs.error} onChange={onChange}>
        <ExportRuns selection={selection} />
      </FilterBar>
      {!filterMistake(runs.error) && (
        <div className="scroll" aria-busy={runs.isPlaceholderData}>
          <Loaded query={runs}>
            {(rows) =>
              rows.length || hasUnlisted ? (
                <>
                  <div className="overview">
                    {overview && <Totals overview={overview} onZoom={onChange} />}
                    {overview && overview.failed > 0 && (
                      <Link to="/what-changed" search={unordered} className="button overview-link">
                        What changed?
                      </Link>
                    )}
                  </div>
                  {overview && <Unlisted overview={overview} />}
                  {rows.length > 0 && (
                    <RunTable
                      runs={rows}
                      sorting={{ order: order ?? "newest", choose: (order) => onChange({ order }) }}
                    />
                  )}
                  <NextPage query={runs} />
                </>
              ) : (
                <NothingMatches noun="runs" />
              )
            }
          </Loaded>
        </div>
      )}
    </>
  );
}
