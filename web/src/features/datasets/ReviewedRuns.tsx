import { useInfiniteQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { ask } from "../../api/client";
import type { Run } from "../../api/types";
import { plural, shortId } from "../../lib/format";
import { Notice, ReviewBadge } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Saved } from "./Import";
import { type Change, type Dataset, datasetPath, datasetQueries, useDatasetChange } from "./queries";

export function ReviewedRuns({ dataset }: { dataset: Dataset }) {
  const runs = useInfiniteQuery(datasetQueries.reviewedRuns());
  const [chosen, setChosen] = useState<string[]>([]);
  const adding = useDatasetChange(async () => {
    const change = await ask<Change>("POST", `${datasetPath(dataset.name)}/runs`, { trace_ids: chosen });
    setChosen([]);
    return change;
  });

  function box(ids: string[], label: string) {
    const others = chosen.filter((id) => !ids.includes(id));
    return (
      <input
        type="checkbox"
        aria-label={label}
        checked={ids.every((id) => chosen.includes(id))}
        onChange={(event) => setChosen(event.target.checked ? [...others, ...ids] : others)}
      />
    );
  }

  const columns = (rows: Run[]): Column<Run>[] => [
    {
      name: "Chosen",
      header: box(
        rows.map(({ trace_id }) => trace_id),
        "Choose all that are shown",
      ),
      width: 52,
      cell: ({ trace_id }) => box([trace_id], `Choose ${shortId(trace_id)}`),
    },
    {
      name: "Run",
      width: "20%",
      cell: ({ trace_id, name }) => (
        <Link to="/runs/$traceId" params={{ traceId: trace_id }} className="link">
          {name}
        </Link>
      ),
    },
    { name: "Review", width: 110, cell: ({ review }) => <ReviewBadge review={review} /> },
    { name: "Input", cell: ({ input_preview }) => input_preview },
    { name: "Answer", cell: ({ output_preview }) => output_preview },
    { name: "Started", width: 140, cell: ({ started_at }) => <Time at={started_at} /> },
  ];

  return (
    <div className="scroll dataset-table">
      <Loaded query={runs}>
        {(rows) =>
          rows.length ? (
            <>
              <div className="toolbar stack">
                {adding.data && <Saved change={adding.data} />}
                {adding.error && <Notice tone="bad">{adding.error.message}</Notice>}
                <div className="row wrap">
                  <button
                    type="button"
                    className="button primary"
                    disabled={!chosen.length || adding.isPending}
                    onClick={adding.mutate}
                  >
                    Add {chosen.length ? plural(chosen.length, "run") : "runs"}
                  </button>
                  <span className="muted">
                    A user’s correction, or else a good run’s answer, becomes the expected one. A bad run gets
                    criteria from its explanation.
                  </span>
                </div>
              </div>
              <Table
                label="Reviewed runs"
                columns={columns(rows)}
                rows={rows}
                rowKey={(run) => run.trace_id}
              />
              <NextPage query={runs} />
            </>
          ) : (
            <Empty title="No run has been reviewed">
              <p>Only a run that someone has marked good or bad, on its page, can become a case.</p>
              <Link to="/runs" className="link">
                Go to the runs
              </Link>
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}
