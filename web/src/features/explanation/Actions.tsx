import type { Explanation } from "../../api/types";
import { label } from "../../lib/format";
import { Badge, type Tone } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";

type Action = Explanation["actions"][number];

const TONES: Record<Action["final_state"], Tone> = {
  confirmed: "good",
  absent: "bad",
  duplicated: "bad",
  mismatch: "bad",
  pending: "warn",
  unverified: "warn",
};

const COLUMNS: Column<Action>[] = [
  { name: "Action", cell: ({ name }) => <code>{name}</code> },
  { name: "Id", cell: ({ id }) => <code className="muted">{id}</code> },
  {
    name: "Decisions",
    wraps: true,
    cell: ({ decisions }) =>
      decisions
        .map(({ outcome, approver }) => (approver ? `${outcome} by ${approver}` : outcome))
        .join(", then ") || "None recorded",
  },
  {
    name: "Final state",
    width: 130,
    cell: ({ final_state }) => <Badge tone={TONES[final_state]}>{label(final_state)}</Badge>,
  },
];

export function Actions({ actions }: { actions: Action[] }) {
  return (
    <div className="card">
      <Table label="Actions" columns={COLUMNS} rows={actions} rowKey={({ id }) => id} />
    </div>
  );
}
