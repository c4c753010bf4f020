import { Link } from "@tanstack/react-router";
import type { Overview, Schema, TraceView } from "../../api/types";
import { cost, count, duration, moment, plural, tokens } from "../../lib/format";
import { Fact, PageHeader } from "../../ui/layout";
import { Notice, StatusIcon } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { equals } from "../filter/completion";

export type SampledOutRun = Schema<"SampledOutRun">;

/** Stands where the page of a run would. */
export function SampledOutPage({ run }: { run: SampledOutRun }) {
  return (
    <>
      <PageHeader title="Seen, sampled out" />
      <div className="scroll">
        <div className="sheet narrow stack">
          <p className="muted">
            This run arrived, and sampling found nothing in it to keep. Its spans were dropped on{" "}
            {moment(run.sampled_out_at)}. Charts, totals and alerts still count it.
          </p>
          <dl className="figures">
            <Fact name="Duration">{duration(run.duration_ms)}</Fact>
            <Fact name="Spans">{count(run.spans)}</Fact>
            <Fact name="Tokens">{tokens(run.usage)}</Fact>
            <Fact name="Cost">{cost(run.usage.cost)}</Fact>
          </dl>
          <dl className="facts">
            <Fact name="Workflow">{run.workflow}</Fact>
            <Fact name="Status">{run.status}</Fact>
            <Fact name="Started">{moment(run.started_at)}</Fact>
            <Fact name="Release">{run.release}</Fact>
            <Fact name="Models">{run.models.join(", ")}</Fact>
            <Fact name="Tools">{run.tools.join(", ")}</Fact>
            <Fact name="Task">{run.task_id}</Fact>
            <Fact name="Session">{run.session_id}</Fact>
            <Fact name="User">{run.user_id}</Fact>
            <Fact name="Tenant">{run.tenant}</Fact>
            {Object.entries(run.keys).map(([name, value]) => (
              <Fact key={name} name={name}>
                {value}
              </Fact>
            ))}
          </dl>
          <p>
            <Link to="/runs" search={{ filter: equals("workflow", run.workflow) }} className="link">
              See the runs of this workflow that were kept
            </Link>
          </p>
        </div>
      </div>
    </>
  );
}

const OF_THE_WHOLE_RUN = "sampled_out";

export function PartialRun({ trace }: { trace: TraceView }) {
  const warning = trace.warnings.find(({ code }) => code === OF_THE_WHOLE_RUN);
  return (
    warning && (
      <div className="unlisted small">
        <Notice tone="warn">{warning.message}</Notice>
      </div>
    )
  );
}

/** Those that `PartialRun` does not show above every view of the run. */
export function otherWarnings(trace: TraceView) {
  return trace.warnings.filter(({ code }) => code !== OF_THE_WHOLE_RUN);
}

const COLUMNS: Column<SampledOutRun>[] = [
  {
    name: "Workflow",
    cell: (run) => (
      <>
        <StatusIcon status={run.status} />
        <span className="truncate">{run.workflow}</span>
      </>
    ),
  },
  { name: "Started", width: 132, cell: (run) => <Time at={run.started_at} /> },
  { name: "Sampled out", width: 132, cell: (run) => <Time at={run.sampled_out_at} /> },
  { name: "Duration", width: 92, numeric: true, cell: (run) => duration(run.duration_ms) },
  { name: "Tokens", width: 68, numeric: true, cell: (run) => tokens(run.usage) },
  { name: "Cost", width: 104, numeric: true, cell: (run) => cost(run.usage.cost) },
];

export function SampledOutResults({ runs, total, q }: { runs: SampledOutRun[]; total: number; q: string }) {
  return (
    <>
      <p className="toolbar muted" role="status">
        Seen, sampled out: {plural(total, "run")} with “{q}”. Only figures are left.
        {total > runs.length && ` These are the newest ${runs.length}.`}
      </p>
      <Table
        label="Runs that were sampled out"
        columns={COLUMNS}
        rows={runs}
        rowKey={(run) => run.trace_id}
        link={(run) => ({ to: "/runs/$traceId", params: { traceId: run.trace_id } })}
      />
    </>
  );
}

export function unlistedRuns(overview: Overview | undefined): number {
  return overview ? overview.sampled_out + overview.expired : 0;
}

/** Why a list is shorter than the total above it, or than the chart that led to it. */
export function Unlisted({ overview }: { overview: Overview }) {
  const { runs, sampled_out, expired } = overview;
  const fates = [
    sampled_out > 0 && `${count(sampled_out)} ${sampled_out === 1 ? "was" : "were"} sampled out`,
    expired > 0 && `${count(expired)} ${expired === 1 ? "has" : "have"} expired`,
  ].filter(Boolean);
  if (!fates.length) return null;
  const stored = runs - unlistedRuns(overview);
  return (
    <div className="unlisted small">
      <Notice tone="neutral">
        Of {plural(runs, "run")}, {fates.join(" and ")}. The totals count them all;{" "}
        {stored ? `the list has the other ${count(stored)}` : "none is left to list"}.
      </Notice>
    </div>
  );
}
