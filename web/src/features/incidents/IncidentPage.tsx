import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { ChevronRight } from "lucide-react";
import { queries, useChange } from "../../api/queries";
import type { Incident } from "../../api/types";
import { count, label } from "../../lib/format";
import { useDraft, useTitle } from "../../lib/hooks";
import { useRowKeys } from "../../lib/keys";
import { Fact, Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { NextPage } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { Time } from "../../ui/Time";
import { QUESTIONS } from "../explanation/Account";
import { Sentence } from "../explanation/Sentence";
import { equals } from "../filter/completion";
import { useMay } from "../people/me";
import { HoldLink } from "../privacy/links";
import { RunTable } from "../runs/RunTable";
import { runLink } from "../search/useSubmitSearch";
import { FailureRow } from "./FailedEvaluations";
import { Severity, StateBadge, Trend } from "./marks";
import { changeIncident, incidentQuery } from "./queries";
import "./incidents.css";

const route = getRouteApi("/incidents/$id");

function Handling({ incident }: { incident: Incident }) {
  const change = useChange(changeIncident(incident.id));
  const [owner, setOwner] = useDraft(incident.owner ?? "");
  const isResolved = incident.state === "resolved";
  if (!useMay("judge"))
    return (
      <div className="row push">
        {incident.owner && <span className="muted truncate">Owner: {incident.owner}</span>}
        <HoldLink incident={incident.id} />
      </div>
    );
  return (
    <div className="row push">
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
      <label className="field">
        <input
          aria-label="Owner"
          placeholder="Assign an owner"
          maxLength={200}
          value={owner}
          onChange={(event) => setOwner(event.target.value)}
          onKeyDown={(event) => event.key === "Enter" && event.currentTarget.blur()}
          onBlur={() => owner !== (incident.owner ?? "") && change.mutate({ owner })}
        />
      </label>
      <button
        type="button"
        className="button"
        onClick={() => change.mutate({ state: isResolved ? "open" : "resolved" })}
      >
        {isResolved ? "Reopen" : "Resolve"}
      </button>
      <HoldLink incident={incident.id} />
    </div>
  );
}

function LatestExample({ traceId, evaluator }: { traceId: string; evaluator: string | null }) {
  const explanation = useQuery(queries.explanation(traceId));
  return (
    <Loaded query={explanation}>
      {({ account, failed_evaluations }) => (
        <div className="card">
          <dl className="card-row latest-answers">
            {QUESTIONS.map(([name, question]) => (
              <Fact key={name} name={question}>
                <Sentence text={account[name].text} />
              </Fact>
            ))}
          </dl>
          {evaluator && (
            <ul className="latest-failures">
              {failed_evaluations
                .filter((failure) => failure.evaluator === evaluator)
                .map((failure, index) => (
                  <FailureRow key={index} failure={failure} />
                ))}
            </ul>
          )}
        </div>
      )}
    </Loaded>
  );
}

function Details({ incident }: { incident: Incident }) {
  const filter = `incident = ${incident.id}`;
  const runs = useInfiniteQuery(queries.runs({ filter }));
  const isEvaluation = incident.category === "failed_evaluation";
  return (
    <div className="sheet">
      <div className="stack">
        <h1 className="incident-headline prose">
          <Sentence text={incident.headline} />
        </h1>
        <div className="row wrap">
          <StateBadge state={incident.state} />
          <Severity severity={incident.severity} />
          <span className="muted">
            {label(incident.category)} in {incident.workflow}. The {label(incident.party).toLowerCase()}{" "}
            answers for it.
          </span>
        </div>
      </div>
      <dl className="figures">
        <Fact name={isEvaluation ? "Runs" : "Tasks"}>{count(incident.count)}</Fact>
        <Fact name="14 days">
          <Trend counts={incident.trend} />
        </Fact>
        <Fact name="First seen">
          <Time at={incident.first_at} />
        </Fact>
        <Fact name="First release">{incident.first_release}</Fact>
        <Fact name="Last seen">
          <Time at={incident.last_at} />
        </Fact>
        <Fact name="Last release">{incident.last_release}</Fact>
        <Fact name="Resolved">{incident.resolved_at && <Time at={incident.resolved_at} />}</Fact>
      </dl>
      <Section
        title="The latest"
        hint={
          <Link {...runLink(incident.latest_trace_id)} className="link" data-stop>
            Open its explanation
          </Link>
        }
      >
        <LatestExample
          traceId={incident.latest_trace_id}
          evaluator={isEvaluation ? incident.subject : null}
        />
      </Section>
      <Section
        title="Runs"
        hint={
          <>
            <Link to="/runs" search={{ filter }} className="link">
              Filter and sort them
            </Link>
            {incident.count > 1 && (
              <>
                {" · "}
                <Link
                  to="/what-changed"
                  search={{ filter: equals("workflow", incident.workflow), failing: filter }}
                  className="link"
                >
                  What sets them apart?
                </Link>
              </>
            )}
          </>
        }
      >
        <div className="card">
          <Loaded query={runs}>{(rows) => <RunTable runs={rows} />}</Loaded>
        </div>
        <NextPage query={runs} />
      </Section>
    </div>
  );
}

export function IncidentPage() {
  const { id } = route.useParams();
  const incident = useQuery(incidentQuery(id));
  useTitle(incident.data?.headline ?? "Incident");
  useRowKeys();
  return (
    <>
      <header className="page-header">
        <Link to="/" className="crumb">
          Incidents
        </Link>
        <ChevronRight className="faint" />
        <code className="faint">{id}</code>
        {incident.data ? (
          <Handling incident={incident.data} />
        ) : (
          <h1 className="visually-hidden">Incident</h1>
        )}
      </header>
      <div className="scroll">
        <Loaded query={incident}>{(found) => <Details incident={found} />}</Loaded>
      </div>
    </>
  );
}
