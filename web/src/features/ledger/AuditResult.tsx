import { Link } from "@tanstack/react-router";
import type { Reply } from "../../api/types";
import { count, label, plural, shortId } from "../../lib/format";
import { Badge, Notice } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";

export type Audit = Reply<"/ledger/audits/{audit_id}">;
type Row = Audit["discrepancies"][number] & { place_in_list: number };

const COLUMNS: Column<Row>[] = [
  { name: "Found", width: 120, cell: ({ kind }) => <Badge tone="bad">{label(kind)}</Badge> },
  {
    name: "What",
    wraps: true,
    cell: ({ message, action_id }) => (
      <>
        {message}
        {action_id && <div className="faint small">Action {action_id}</div>}
      </>
    ),
  },
  {
    name: "Run",
    width: 110,
    cell: ({ trace_id }) =>
      trace_id && (
        <Link to="/runs/$traceId" params={{ traceId: trace_id }} className="link mono">
          {shortId(trace_id)}
        </Link>
      ),
  },
];

function lawful(name: string, { removed, reduced }: Audit["erasure"]): string {
  const ways = [
    removed && `removed ${plural(removed, "record")}`,
    reduced && `took something out of ${plural(reduced, "record")}`,
  ].filter(Boolean);
  return ways.length ? ` ${name} ${ways.join(" and ")}, on request.` : "";
}

function Checked({ audit }: { audit: Audit }) {
  const { changed, sealed_late } = audit.remapping;
  return (
    <p className="muted">
      It checked {plural(audit.evidence, "record")} of evidence, and {count(audit.journal_entries)} of who did
      what.
      {lawful("Erasure", audit.erasure)}
      {lawful("Expiry", audit.expiry)}
      {lawful("Sampling", audit.sampling)}
      {changed + sealed_late > 0 &&
        ` Remapping read ${count(changed)} anew and sealed ${count(sealed_late)} that had not been evidence.`}
    </p>
  );
}

export function AuditResult({ audit }: { audit: Audit }) {
  if (audit.status === "interrupted") return <Notice tone="warn">The audit broke off. {audit.error}</Notice>;
  const rows = audit.discrepancies.map((found, place_in_list) => ({ ...found, place_in_list }));
  const totals = Object.entries(audit.counts);
  const unlisted = totals.reduce((sum, [, number]) => sum + number, 0) - rows.length;
  return (
    <>
      {audit.status === "passed" && (
        <Notice tone="good">Nothing was altered, removed, inserted or rolled back.</Notice>
      )}
      {audit.status === "failed" && (
        <Notice tone="bad">
          The audit failed:{" "}
          {totals.map(([kind, number]) => `${count(number)} ${kind.replace("_", " ")}`).join(", ")}.
        </Notice>
      )}
      <Checked audit={audit} />
      {rows.length > 0 && (
        <div className="card">
          <Table
            label="Discrepancies"
            columns={COLUMNS}
            rows={rows}
            rowKey={(row) => `${row.place_in_list}`}
          />
          {unlisted > 0 && <p className="card-row muted">and {count(unlisted)} more</p>}
        </div>
      )}
    </>
  );
}
