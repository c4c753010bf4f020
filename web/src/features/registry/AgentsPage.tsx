import { useQuery } from "@tanstack/react-query";
import { Link, linkOptions } from "@tanstack/react-router";
import { count } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { PageHeader } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Lag, RunsLink } from "./marks";
import { OwnerName } from "./Owner";
import { type AgentSummary, agentsQuery, releaseName } from "./queries";

const COLUMNS: Column<AgentSummary>[] = [
  {
    name: "Agent",
    cell: ({ name, parents }) => (
      <>
        <strong className="truncate">{name}</strong>
        {parents.length > 0 && <span className="faint small truncate">within {parents.join(", ")}</span>}
      </>
    ),
  },
  { name: "Role", width: "16%", cell: ({ role }) => role },
  { name: "Owner", width: "14%", cell: ({ owner }) => <OwnerName owner={owner} /> },
  { name: "Newest release", width: 130, cell: ({ releases }) => releaseName(releases[0]?.release ?? "") },
  {
    name: "Runs",
    width: 90,
    numeric: true,
    cell: ({ runs, filter }) => <RunsLink filter={filter}>{count(runs)}</RunsLink>,
  },
  { name: "Last seen", width: 140, cell: ({ last_seen_at }) => <Time at={last_seen_at} /> },
  {
    name: "Releases",
    width: 130,
    cell: ({ name, releases }) =>
      releases.length > 1 ? (
        <Link to="/agents/$name/comparison" params={{ name }} className="link" title="The newest two">
          {count(releases.length)} · Compare
        </Link>
      ) : (
        count(releases.length)
      ),
  },
];

export function AgentsPage() {
  const query = useQuery(agentsQuery);
  useRowKeys();
  return (
    <>
      <PageHeader title="Agents" />
      <div className="scroll">
        <Loaded query={query}>
          {({ items: agents, lag_seconds }) => (
            <div className="agent-list">
              <Lag seconds={lag_seconds} />
              {agents.length ? (
                <Table
                  label="Agents"
                  columns={COLUMNS}
                  rows={agents}
                  rowKey={({ name }) => name}
                  link={({ name }) => linkOptions({ to: "/agents/$name", params: { name } })}
                />
              ) : (
                <Empty title="No agent yet">
                  <p>
                    Agents appear here with their first runs, and there is nothing to declare. Set{" "}
                    <code>service.version</code> to tell their releases apart.
                  </p>
                  <Link to="/runs" className="button primary">
                    Send the first run
                  </Link>
                </Empty>
              )}
            </div>
          )}
        </Loaded>
      </div>
    </>
  );
}
