import type { ServerStatus } from "../../api/types";
import { count, duration, label } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { Time } from "../../ui/Time";

type Job = ServerStatus["jobs"][number];

const SHOWN_LAG_SECONDS = 10;
const BEHIND_SECONDS = 60;

function State({ job }: { job: Job }) {
  if (job.error) return <Badge tone="bad">Failing</Badge>;
  if (job.lag_seconds >= BEHIND_SECONDS) return <Badge tone="warn">Behind</Badge>;
  return <Badge tone="good">Working</Badge>;
}

function LastFailure({ job: { failures, last_failure_at: at, error } }: { job: Job }) {
  if (!at) return <span className="faint">None</span>;
  return (
    <span className={error ? "bad" : "muted"}>
      <Time at={at} />
      {failures > 1 && `, ${count(failures)} in all`}
      {error && `: ${error}`}
    </span>
  );
}

const JOBS: Column<Job>[] = [
  { name: "Job", width: "24%", cell: ({ name }) => label(name) },
  { name: "State", width: 120, cell: (job) => <State job={job} /> },
  {
    name: "Lag",
    width: 110,
    cell: ({ lag_seconds: lag }) =>
      lag >= SHOWN_LAG_SECONDS ? duration(lag * 1000) : <span className="faint">None</span>,
  },
  {
    name: "Last success",
    width: 150,
    cell: ({ last_success_at: at }) => (at ? <Time at={at} /> : <span className="faint">Not yet</span>),
  },
  { name: "Last failure", wraps: true, cell: (job) => <LastFailure job={job} /> },
];

export function Jobs({ jobs }: { jobs: Job[] }) {
  return (
    <Section title="Background jobs" hint="They give way to requests, so they trail under heavy ingest">
      <div className="card">
        {jobs.length ? (
          <Table label="Background jobs" columns={JOBS} rows={jobs} rowKey={({ name }) => name} />
        ) : (
          <p className="card-row muted">None runs. Start a process with the role worker.</p>
        )}
      </div>
    </Section>
  );
}
