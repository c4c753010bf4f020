import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Search } from "lucide-react";
import { queries } from "../../api/queries";
import type { Explanation } from "../../api/types";
import { plural } from "../../lib/format";
import { asText } from "../../lib/json";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { FindingSources } from "../blast/links";
import { equals } from "../filter/completion";
import { StateBadge } from "../incidents/marks";
import { incidentQuery } from "../incidents/queries";
import { useRun } from "../run/useRun";
import { about } from "../runs/about";
import { runLink } from "../search/useSubmitSearch";

type Finding = Explanation["findings"][number];

const TASKS_NAMED = 5;
const LONGEST_SEARCH = 80;

function OtherTasks({ incidentId }: { incidentId: string }) {
  const { traceId, trace } = useRun();
  const incident = useQuery(incidentQuery(incidentId));
  const { data: runs = [] } = useInfiniteQuery(queries.runs({ filter: equals("incident", incidentId) }));
  const others = runs.filter(
    ({ trace_id, task_id }) => trace_id !== traceId && !(task_id && task_id === trace.data?.task_id),
  );
  return (
    <Loaded query={incident}>
      {({ id, count, state, owner }) => (
        <div className="row wrap">
          {count > 1
            ? `${plural(count - 1, "other task")} had the same cause:`
            : "No other task of this workflow had the same cause."}
          {count > 1 &&
            others.slice(0, TASKS_NAMED).map((run) => (
              <Link key={run.trace_id} {...runLink(run.trace_id)} className="link truncate">
                {about(run)}
              </Link>
            ))}
          {count - 1 > TASKS_NAMED && "…"}
          <span className="row push small">
            {owner && <span className="muted truncate">{owner}</span>}
            <StateBadge state={state} />
            <Link to="/incidents/$id" params={{ id }} className="link" data-stop>
              Go to the incident
            </Link>
          </span>
        </div>
      )}
    </Loaded>
  );
}

function SameCause({ cause }: { cause: Finding }) {
  const { traceId } = useRun();
  const run = useInfiniteQuery(queries.runs({ filter: equals("trace", traceId) }));
  return (
    <Loaded query={run}>
      {([listed]) =>
        listed?.cause?.category === cause.category ? (
          <OtherTasks incidentId={listed.cause.incident_id} />
        ) : (
          <p className="muted">This task is not in an incident yet.</p>
        )
      }
    </Loaded>
  );
}

/** Whoever planted a value may have planted it in other places too. */
function SameValue({ cause, writes }: { cause: Finding; writes: Explanation["writes"] }) {
  const write = writes.find(({ span_id }) => span_id === cause.span_id);
  const value = write?.arguments.find(({ path }) => path === cause.argument)?.value;
  if (!cause.code.startsWith("planted_") || value == null) return null;
  const q = asText(value);
  return (
    q.length <= LONGEST_SEARCH && (
      <div className="row small blast-links">
        <span className="row faint">
          <Search /> Every run with
        </span>
        <Link to="/runs" search={{ q }} className="link truncate">
          {q}
        </Link>
      </div>
    )
  );
}

export function Affected({ explanation: { root_cause, writes } }: { explanation: Explanation }) {
  const { traceId } = useRun();
  return (
    root_cause && (
      <Section title="Who else was affected">
        <div className="card card-row stack affected">
          <SameCause key={traceId} cause={root_cause} />
          <div className="row wrap affected-sources">
            <FindingSources finding={root_cause} />
            <SameValue cause={root_cause} writes={writes} />
          </div>
        </div>
      </Section>
    )
  );
}
