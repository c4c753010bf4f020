import type { ServerStatus } from "../../api/types";
import { bytes, label } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";

type Setup = NonNullable<ServerStatus["cluster"]>;

function State({ fault, good, bad }: { fault: string | null; good: string; bad: string }) {
  if (!fault) return <Badge tone="good">{good}</Badge>;
  return (
    <>
      <Badge tone="bad">{bad}</Badge> <span className="bad">{fault}</span>
    </>
  );
}

function size(amount: number | null) {
  return amount === null ? <span className="faint">Not known</span> : bytes(amount);
}

const PROCESSES: Column<Setup["processes"][number]>[] = [
  {
    name: "Process",
    width: "28%",
    cell: ({ id, host }) => <code title={`${host ?? ""} ${id}`.trim()}>{host ?? id}</code>,
  },
  { name: "Roles", width: 180, cell: ({ roles }) => label(roles.join(", ")) },
  {
    name: "State",
    wraps: true,
    cell: ({ obstacle, is_answering }) => (
      <>
        <State fault={obstacle} good="Ready" bad="Not ready" />
        {is_answering && <span className="faint small"> Answered this page</span>}
      </>
    ),
  },
  { name: "Version", width: 110, numeric: true, cell: ({ version }) => version },
  { name: "Started", width: 150, numeric: true, cell: ({ started_at }) => <Time at={started_at} /> },
];

const STORES: Column<Setup["stores"][number]>[] = [
  { name: "Store", width: "28%", wraps: true, cell: ({ name }) => name },
  { name: "Holds", width: 180, cell: ({ holds }) => label(holds) },
  { name: "State", wraps: true, cell: ({ fault }) => <State fault={fault} good="Answers" bad="Down" /> },
  { name: "Used", width: 110, numeric: true, cell: ({ used_bytes }) => size(used_bytes) },
  { name: "Free", width: 150, numeric: true, cell: ({ free_bytes }) => size(free_bytes) },
];

export function Cluster({ cluster: { processes, stores } }: { cluster: Setup }) {
  return (
    <>
      <Section title="Processes" hint="One that has died leaves this list">
        <div className="card">
          <Table label="Processes" columns={PROCESSES} rows={processes} rowKey={({ id }) => id} />
        </div>
      </Section>
      <Section title="Stores" hint="Of every project. Each is backed up with its own tools">
        <div className="card">
          <Table label="Stores" columns={STORES} rows={stores} rowKey={({ name }) => name} />
        </div>
      </Section>
    </>
  );
}
