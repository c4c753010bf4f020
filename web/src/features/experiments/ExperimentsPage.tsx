import { useInfiniteQuery } from "@tanstack/react-query";
import { getRouteApi, Link, linkOptions } from "@tanstack/react-router";
import { Play } from "lucide-react";
import { useState } from "react";
import { cost, duration } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { PageHeader } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { GateCommand } from "./GateCommand";
import { datasetOf, Totals } from "./parts";
import { type Experiment, experimentsQuery, plannedRuns } from "./queries";

const route = getRouteApi("/experiments");

function Standing({ experiment }: { experiment: Experiment }) {
  return (
    <span className="row">
      <Totals experiment={experiment} />
      {experiment.runs < plannedRuns(experiment) && <Badge tone="open">Unfinished</Badge>}
    </span>
  );
}

function columns(rows: Experiment[]): Column<Experiment>[] {
  function comparison(row: Experiment) {
    const before = rows.slice(rows.indexOf(row) + 1).find(({ setup }) => setup.dataset === row.setup.dataset);
    return (
      before && (
        <Link
          to="/experiments/$id/comparison"
          params={{ id: row.id }}
          search={{ baseline: before.id }}
          className="link"
          title={`With ${before.setup.name}, the one before it on this dataset`}
        >
          Compare
        </Link>
      )
    );
  }
  return [
    { name: "Name", wraps: true, cell: ({ setup }) => <strong className="prose">{setup.name}</strong> },
    { name: "Dataset", width: 180, cell: datasetOf },
    { name: "Release", width: 90, cell: ({ setup }) => setup.release },
    { name: "Cases", width: 250, cell: (row) => <Standing experiment={row} /> },
    { name: "Cost", width: 76, numeric: true, cell: (row) => cost(row.cost) },
    { name: "Latency", width: 76, numeric: true, cell: (row) => duration(row.duration_ms) },
    { name: "Started", width: 132, cell: ({ created_at }) => <Time at={created_at} /> },
    { name: "With previous", width: 112, cell: comparison },
  ];
}

export function ExperimentsPage() {
  const { dataset } = route.useSearch();
  const experiments = useInfiniteQuery(experimentsQuery(dataset));
  const [isStarting, setStarting] = useState(false);
  const hasAny = Boolean(experiments.data?.length);
  useRowKeys();
  return (
    <>
      <PageHeader title={dataset ? `Experiments on ${dataset}` : "Experiments"}>
        <span className="grow" />
        {dataset && (
          <Link to="/experiments" className="link">
            Show all
          </Link>
        )}
        {hasAny && (
          <button
            type="button"
            className="button"
            aria-expanded={isStarting}
            onClick={() => setStarting(!isStarting)}
          >
            <Play /> Run an experiment
          </button>
        )}
      </PageHeader>
      {hasAny && isStarting && (
        <div className="stack experiment-start">
          <GateCommand dataset={dataset} />
        </div>
      )}
      <div className="scroll">
        <Loaded query={experiments}>
          {(rows) =>
            rows.length ? (
              <div className="experiment-list">
                <Table
                  label="Experiments"
                  columns={columns(rows)}
                  rows={rows}
                  rowKey={({ id }) => id}
                  link={({ id }) => linkOptions({ to: "/experiments/$id", params: { id } })}
                />
                <NextPage query={experiments} />
              </div>
            ) : (
              <Empty title="No experiment yet">
                <p>An experiment runs a release of your agent over a dataset, in your own process.</p>
                <GateCommand dataset={dataset} />
              </Empty>
            )
          }
        </Loaded>
      </div>
    </>
  );
}
