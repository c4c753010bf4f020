import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import type { Reconcilers as Report } from "../../api/types";
import { count, label } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge, Notice, type Tone } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";

type Reconciler = Report["items"][number];

const TONES: Record<Reconciler["state"], Tone> = {
  ok: "good",
  idle: "neutral",
  failing: "bad",
  silent: "bad",
};

const RECONCILERS: Column<Reconciler>[] = [
  {
    name: "Checks",
    width: "20%",
    wraps: true,
    cell: ({ name, target }) => (
      <>
        <code>{name}</code> {target === "tool" && <span className="faint">tool</span>}
      </>
    ),
  },
  {
    name: "Source",
    width: "20%",
    wraps: true,
    cell: ({ source, kind, runs_in }) => (
      <>
        {source}{" "}
        <span className="faint">
          {kind}, {runs_in === "server" ? "in the server" : "outside"}
        </span>
      </>
    ),
  },
  {
    name: "State",
    width: 84,
    cell: ({ state }) => <Badge tone={TONES[state]}>{state === "ok" ? "Working" : label(state)}</Badge>,
  },
  {
    name: "Backlog",
    width: 110,
    numeric: true,
    cell: ({ backlog, due }) => (due ? `${count(backlog)}, ${count(due)} due` : count(backlog)),
  },
  {
    name: "Last success",
    width: 150,
    cell: ({ last_success_at: at }) => (at ? <Time at={at} /> : <span className="faint">Never</span>),
  },
  {
    name: "Last error",
    wraps: true,
    cell: ({ last_error, last_error_at: at, state }) => (
      <span className={state === "failing" ? "bad" : "muted"}>
        {at ? <Time at={at} /> : "None"}
        {last_error && `: ${last_error}`}
      </span>
    ),
  },
];

const UNRECONCILED: Column<Report["unreconciled"][number]>[] = [
  {
    name: "Action with no reconciler",
    cell: ({ name }) => (
      <Link to="/runs" search={{ q: name }} className="link mono">
        {name}
      </Link>
    ),
  },
  { name: "In seven days", width: 130, numeric: true, cell: ({ actions }) => count(actions) },
  { name: "Last", width: 150, numeric: true, cell: ({ last_at }) => <Time at={last_at} /> },
];

function keyOf({ target, name, source }: Reconciler): string {
  return `${target}/${name}/${source}`;
}

function Health({ report: { items: reconcilers, unreconciled } }: { report: Report }) {
  const silent = reconcilers.filter(({ state }) => state === "silent");
  return (
    <>
      {silent.map((one) => (
        <Notice key={keyOf(one)} tone="bad">
          The reconciler for <code>{one.name}</code> has not asked for work since{" "}
          <Time at={one.last_seen_at} />.{one.runs_in !== "server" && " Is butfor reconcile still running?"}
        </Notice>
      ))}
      <div className="card">
        {reconcilers.length ? (
          <Table label="Reconcilers" columns={RECONCILERS} rows={reconcilers} rowKey={keyOf} />
        ) : (
          <p className="card-row muted">
            None is declared. Give a file of them to <code>butfor serve --reconcilers</code> or{" "}
            <code>butfor reconcile</code>.
          </p>
        )}
      </div>
      {unreconciled.length > 0 && (
        <div className="card">
          <Table
            label="Actions with no reconciler"
            columns={UNRECONCILED}
            rows={unreconciled}
            rowKey={({ name }) => name}
          />
        </div>
      )}
    </>
  );
}

export function Reconcilers() {
  const report = useQuery({ ...queries.reconcilers(), refetchInterval: 5_000 });
  return (
    <Section title="Reconcilers" hint="An action stays unverified until its source of truth is read">
      <Loaded query={report}>{(loaded) => <Health report={loaded} />}</Loaded>
    </Section>
  );
}
