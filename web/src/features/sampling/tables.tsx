import { linkOptions } from "@tanstack/react-router";
import { count, shortId } from "../../lib/format";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import type { DecidedRun, ReasonCount } from "./queries";

const REASONS: Column<ReasonCount>[] = [
  { name: "Why a run is kept", cell: ({ text }) => text },
  {
    name: "Main reason",
    header: <span title="Runs that have no weightier reason. These add up.">Main reason</span>,
    cell: ({ foremost }) => count(foremost),
    width: 110,
    numeric: true,
  },
  {
    name: "Any reason",
    header: <span title="Runs that have this reason, among others">Any reason</span>,
    cell: ({ runs }) => count(runs),
    width: 110,
    numeric: true,
  },
];

const RUNS: Column<DecidedRun>[] = [
  { name: "Run", cell: ({ trace_id }) => <code>{shortId(trace_id)}</code>, width: 100 },
  { name: "Started", cell: ({ started_at }) => <Time at={started_at} />, width: 170 },
  { name: "Workflow", cell: ({ workflow }) => workflow, width: "18%" },
  {
    name: "Why",
    wraps: true,
    cell: ({ reasons }) =>
      reasons.map(({ text }) => text).join(" ") || (
        <span className="muted">Dropped, as an ordinary task.</span>
      ),
  },
];

export function Reasons({ reasons, linked }: { reasons: ReasonCount[]; linked?: boolean }) {
  const toItsRuns = ({ reason }: ReasonCount) =>
    linkOptions({ to: "/settings/sampling", search: { reason }, hash: "kept" });
  return (
    <Table
      label="Reasons"
      columns={REASONS}
      rows={reasons}
      rowKey={({ reason }) => reason}
      link={linked ? toItsRuns : undefined}
    />
  );
}

export function DecidedRuns({ label, runs }: { label: string; runs: DecidedRun[] }) {
  return (
    <Table
      label={label}
      columns={RUNS}
      rows={runs}
      rowKey={({ trace_id }) => trace_id}
      link={({ trace_id }) => linkOptions({ to: "/runs/$traceId", params: { traceId: trace_id } })}
    />
  );
}
