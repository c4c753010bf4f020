import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link, linkOptions, Navigate } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import type { Inbox, Incident } from "../../api/types";
import { count, duration, label, plural } from "../../lib/format";
import { useRowKeys } from "../../lib/keys";
import { PageHeader } from "../../ui/layout";
import { NextPage } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Empty, Loaded } from "../../ui/states";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";
import { Sentence } from "../explanation/Sentence";
import { FirstRun } from "../runs/FirstRun";
import { SearchBox } from "../search/SearchBox";
import { Severity, StateBadge, Trend } from "./marks";
import { inboxQuery } from "./queries";
import "./incidents.css";

const route = getRouteApi("/");
const LAG_WORTH_TELLING_SECONDS = 30;

function Cause({ incident }: { incident: Incident }) {
  return (
    <span className="incident-cause">
      <span className="row">
        <strong>
          <Sentence text={incident.headline} />
        </strong>
        {incident.state === "regressed" && <StateBadge state={incident.state} />}
      </span>
      <span className="muted small truncate">
        {incident.workflow} · {label(incident.category)}
      </span>
    </span>
  );
}

const COLUMNS: Column<Incident>[] = [
  { name: "Cause", wraps: true, cell: (incident) => <Cause incident={incident} /> },
  { name: "Severity", width: 88, cell: ({ severity }) => <Severity severity={severity} /> },
  { name: "Tasks", width: 64, numeric: true, cell: (incident) => count(incident.count) },
  { name: "14 days", width: 112, cell: ({ trend }) => <Trend counts={trend} /> },
  { name: "First release", width: 104, cell: (incident) => incident.first_release },
  {
    name: "Last seen",
    width: 132,
    cell: (incident) => (
      <span className="muted">
        <Time at={incident.last_at} />
      </span>
    ),
  },
  {
    name: "Owner",
    width: 130,
    cell: ({ owner, party }) => owner ?? <span className="faint">{label(party)}</span>,
  },
];

function NoIncidents({ inbox, resolved }: { inbox: Inbox; resolved: boolean }) {
  const status = useQuery(queries.status());
  if (!status.data) return <Loaded query={status}>{() => null}</Loaded>;
  const { traces } = status.data;
  if (traces === 0) return <FirstRun />;
  if (resolved) return <Empty title="No incident is resolved" />;
  return (
    <Empty title={inbox.lag_seconds ? "Explaining the latest runs" : "No open incident"}>
      <p>
        Every task is compared with good runs of its workflow once it has settled. Those with the same root
        cause appear here as one incident, and so do those that fail the same evaluation.
      </p>
      <Link to="/runs" className="link">
        See {plural(traces, "run")}
      </Link>
      <Link to="/doctor" className="link">
        See what your runs cannot answer yet
      </Link>
    </Empty>
  );
}

function Toolbar({ inbox, resolved }: { inbox: Inbox; resolved: boolean }) {
  const navigate = route.useNavigate();
  const { open = 0, regressed = 0, resolved: closed = 0 } = inbox.counts;
  if (open + regressed + closed === 0) return null;
  return (
    <div className="toolbar">
      <Segmented
        label="State"
        options={[
          { value: "open", label: `Open ${count(open + regressed)}` },
          { value: "resolved", label: `Resolved ${count(closed)}` },
        ]}
        value={resolved ? "resolved" : "open"}
        onChoose={(state) => navigate({ search: { state: state === "resolved" ? state : undefined } })}
      />
      {inbox.lag_seconds > LAG_WORTH_TELLING_SECONDS && (
        <span className="push faint small">
          Runs of the last {duration(inbox.lag_seconds * 1000)} are still being explained
        </span>
      )}
    </div>
  );
}

export function InboxPage() {
  const { state, q } = route.useSearch();
  const resolved = state === "resolved";
  const query = useInfiniteQuery(inboxQuery(resolved));
  useRowKeys();

  if (q) return <Navigate to="/runs" search={{ q }} replace />;
  return (
    <>
      <PageHeader title="Incidents">
        <SearchBox q="" />
      </PageHeader>
      <Loaded query={query}>
        {({ pages }) => {
          const [inbox] = pages;
          const incidents = pages.flatMap((page) => page.items);
          return (
            inbox && (
              <>
                <Toolbar inbox={inbox} resolved={resolved} />
                {incidents.length ? (
                  <div className="scroll" aria-busy={query.isPlaceholderData}>
                    <Table
                      label="Incidents"
                      columns={COLUMNS}
                      rows={incidents}
                      rowKey={({ id }) => id}
                      link={({ id }) => linkOptions({ to: "/incidents/$id", params: { id } })}
                    />
                    <NextPage query={query} />
                  </div>
                ) : (
                  <NoIncidents inbox={inbox} resolved={resolved} />
                )}
              </>
            )
          );
        }}
      </Loaded>
    </>
  );
}
