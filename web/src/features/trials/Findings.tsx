import { Link } from "@tanstack/react-router";
import { useState } from "react";
import { count, label } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge } from "../../ui/marks";
import { Time } from "../../ui/Time";
import { SpanLink } from "../span/SpanLink";
import type { TrialFinding, TriedRun } from "./queries";

const RUNS_AT_FIRST = 5;
const MORE_RUNS = 50;

export const WOULD = { block: "blocked", validate: "sent back", filter: "filtered", escalate: "escalated" };

type Outcome = TrialFinding["outcome"];

/** A tool and the action inside it are each examined, and mostly give the same finding. */
function alike(findings: TrialFinding[]) {
  const groups = new Map<string, { finding: TrialFinding; times: number }>();
  for (const finding of findings) {
    const key = JSON.stringify([finding.subject, finding.target, finding.action, finding.reason]);
    const group = groups.get(key) ?? { finding, times: 0 };
    groups.set(key, { ...group, times: group.times + 1 });
  }
  return [...groups];
}

function Finding({ finding, times }: { finding: TrialFinding; times: number }) {
  const { action, subject, target, reason } = finding;
  return (
    <li>
      <div className="row">
        {action && <Badge tone="bad">Would be {WOULD[action]}</Badge>}
        <SpanLink span={finding}>{subject || "The step"}</SpanLink>
        <span className="faint small">
          {label(target)}
          {times > 1 && `, at ${count(times)} steps`}
        </span>
      </div>
      <p className="prose">{reason}</p>
    </li>
  );
}

function Run({ tried: { run, result }, outcome }: { tried: TriedRun; outcome: Outcome }) {
  const findings = result.findings.filter((one) => one.outcome === outcome);
  const more = (outcome === "fail" ? result.failed : result.unjudged) - findings.length;
  return (
    <div className="card-row stack">
      <div className="row">
        <Link to="/runs/$traceId" params={{ traceId: run.trace_id }} className="trial-run truncate">
          {run.name || "Run"}
        </Link>
        <span className="grow muted truncate">
          {run.incident_id ? (
            <Link to="/incidents/$id" params={{ id: run.incident_id }} className="link">
              {run.because}
            </Link>
          ) : (
            run.because
          )}
        </span>
        <span className="faint small">
          <Time at={run.started_at} />
        </span>
      </div>
      <ul className="trial-findings">
        {alike(findings).map(([key, group]) => (
          <Finding key={key} {...group} />
        ))}
        {more > 0 && <li className="faint">and {count(more)} more</li>}
        {outcome === "unjudged" && result.gap && <li>{result.gap}</li>}
      </ul>
    </div>
  );
}

interface Props {
  title: string;
  hint: string;
  outcome: Outcome;
  runs: TriedRun[];
}

export function Findings({ title, hint, outcome, runs }: Props) {
  const [shown, setShown] = useState(RUNS_AT_FIRST);
  if (!runs.length) return null;
  return (
    <Section title={title} hint={hint}>
      <div className="card">
        {runs.slice(0, shown).map((tried) => (
          <Run key={tried.run.trace_id} tried={tried} outcome={outcome} />
        ))}
        {runs.length > shown && (
          <div className="card-row">
            <button type="button" className="button" onClick={() => setShown(shown + MORE_RUNS)}>
              Show more ({count(runs.length - shown)} left)
            </button>
          </div>
        )}
      </div>
    </Section>
  );
}
