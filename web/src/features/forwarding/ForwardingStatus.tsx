import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { count, duration } from "../../lib/format";
import { Section } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { useMay } from "../people/me";
import { StateBadge } from "./marks";
import { type Backend, backendsQuery } from "./queries";

const COLUMNS: Column<Backend>[] = [
  {
    name: "Backend",
    width: "24%",
    cell: ({ name }) => (
      <Link to="/settings/forwarding" className="link">
        {name}
      </Link>
    ),
  },
  {
    name: "State",
    wraps: true,
    cell: (backend) => (
      <>
        <StateBadge backend={backend} /> <span className="muted">{backend.failure}</span>
      </>
    ),
  },
  { name: "Backlog", width: 100, numeric: true, cell: ({ backlog_spans }) => count(backlog_spans) },
  {
    name: "Oldest",
    width: 120,
    numeric: true,
    cell: ({ backlog_spans, lag_seconds }) => duration(backlog_spans ? lag_seconds * 1000 : null),
  },
  { name: "Lost", width: 100, numeric: true, cell: ({ skipped, refused }) => count(skipped + refused) },
];

export function ForwardingStatus() {
  const backends = useQuery({ ...backendsQuery(5_000), enabled: useMay("govern") }).data?.items;
  if (!backends?.length) return null;
  return (
    <Section title="Forwarding" hint="In spans and log records">
      <div className="card">
        <Table label="Forwarding" columns={COLUMNS} rows={backends} rowKey={({ name }) => name} />
      </div>
    </Section>
  );
}
