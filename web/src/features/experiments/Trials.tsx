import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { type ReactNode, useState } from "react";
import type { Kind } from "../../api/types";
import { cost, duration, plural } from "../../lib/format";
import { Badge, KindIcon } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Segmented } from "../../ui/Segmented";
import { Loaded } from "../../ui/states";
import { Value } from "../../ui/Value";
import { OUTCOMES, OutcomeBadge } from "./parts";
import { type CaseResult, type ComparedCase, type Trial, trialsQuery } from "./queries";
import { aligned, callsOf, excerpt, type Step, type StepPair } from "./steps";

/** The run that decided the case, until another repeat is chosen. */
function useRepeat(trials: Trial[]) {
  const [chosen, choose] = useState<string>();
  const trial =
    trials.find(({ repeat }) => String(repeat) === chosen) ??
    trials.find(({ outcome }) => outcome === "fail") ??
    trials.find(({ outcome }) => outcome === "unscored") ??
    trials[0];
  const options = trials.map(({ repeat, outcome }) => ({
    value: String(repeat),
    tone: OUTCOMES[outcome].tone,
    label: (
      <span
        title={OUTCOMES[outcome].label}
      >{`${repeat + 1} ${outcome === "pass" ? "✓" : outcome === "fail" ? "✗" : "?"}`}</span>
    ),
  }));
  const chooser = trials.length > 1 && (
    <Segmented label="Repeat" options={options} value={String(trial?.repeat)} onChoose={choose} />
  );
  return { trial, chooser };
}

function Labelled({ name, value }: { name: string; value: unknown }) {
  return (
    value != null && (
      <div className="stack experiment-value">
        <h3 className="faint small">{name}</h3>
        <Value value={value} />
      </div>
    )
  );
}

function Asked({ trial }: { trial: Trial }) {
  return (
    <div className="stack">
      <Labelled name="Input" value={trial.input} />
      <Labelled name="Expected" value={trial.expected} />
      {trial.source_trace_id && (
        <Link
          to="/runs/$traceId/explanation"
          params={{ traceId: trial.source_trace_id }}
          className="link small"
        >
          The run that this case came from
        </Link>
      )}
    </div>
  );
}

function Answered({ title, trial, chooser }: { title: string; trial?: Trial; chooser: ReactNode }) {
  if (!trial) return <p className="faint">{title}: this case has no result there.</p>;
  const isExplainedBelow = trial.criteria.some(({ name, reason }) => trial.reason === `${name}: ${reason}`);
  return (
    <section className="stack" aria-label={title}>
      <header className="row wrap experiment-filter">
        <h3>{title}</h3>
        <OutcomeBadge outcome={trial.outcome} />
        <span className="faint small">
          {[trial.release, trial.cost !== null && cost(trial.cost), duration(trial.duration_ms)]
            .filter(Boolean)
            .join(" · ")}
        </span>
        {chooser}
      </header>
      {!isExplainedBelow && trial.reason && <p className="prose">{trial.reason}</p>}
      <Labelled name="Output" value={trial.output} />
      <ul className="stack" aria-label="Criteria">
        {trial.criteria.map(({ name, outcome, reason, value, label, version, judge_model }) => (
          <li key={name} className="experiment-criterion">
            <OutcomeBadge outcome={outcome} />
            <span className="prose">
              <strong title={version && `Version ${version}`}>{name}</strong>{" "}
              {(outcome === "scored" || judge_model) && `${label ?? value ?? ""} `}
              <span className="muted">
                {judge_model ? `In the opinion of ${judge_model}: ${reason}` : reason}
              </span>
            </span>
          </li>
        ))}
      </ul>
      {trial.notes.length > 0 && (
        <details>
          <summary className="small link">{plural(trial.notes.length, "note")} on how it ran</summary>
          {trial.notes.map((note) => (
            <p key={note} className="prose faint small">
              {note}
            </p>
          ))}
        </details>
      )}
    </section>
  );
}

type StepCellProps = { step?: Step; other?: Step; trial?: Trial; isOpen: boolean };

function StepCell({ step, other, trial, isOpen }: StepCellProps) {
  if (!step) return <div className="faint small">No such step</div>;
  const isAtFault = trial?.criteria.some(
    ({ outcome, span_id }) => outcome === "fail" && span_id && span_id === step.span_id,
  );
  return (
    <div className="stack">
      <div className="row">
        <KindIcon kind={step.kind as Kind} />
        <span className="truncate experiment-step-name">{step.name}</span>
        {isAtFault && <Badge tone="bad">At fault</Badge>}
        {!isOpen && <code className="truncate faint grow">{excerpt(step, other)}</code>}
      </div>
      {isOpen && (
        <>
          <Labelled name="Input" value={step.input} />
          <Labelled name="Output" value={step.output} />
          <Labelled name="Error" value={step.error} />
        </>
      )}
    </div>
  );
}

function StepRow({ pair, sides }: { pair: StepPair; sides: (Trial | undefined)[] }) {
  const [isOpen, setOpen] = useState(false);
  const steps = sides.length > 1 ? [pair.baseline, pair.candidate] : [pair.baseline];
  return (
    <li className="experiment-step" data-differs={pair.differs}>
      <button type="button" className="link small" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {isOpen ? "Close" : pair.differs ? "Differs" : "Open"}
      </button>
      <div className="experiment-sides">
        {steps.map((step, side) => (
          <StepCell key={side} step={step} other={steps[1 - side]} trial={sides[side]} isOpen={isOpen} />
        ))}
      </div>
    </li>
  );
}

function Steps({ pairs, sides }: { pairs: StepPair[]; sides: (Trial | undefined)[] }) {
  return (
    pairs.length > 0 && (
      <ol className="card" aria-label="Trajectory">
        <Gradually items={pairs}>
          {(pair, place) => <StepRow key={place} pair={pair} sides={sides} />}
        </Gradually>
      </ol>
    )
  );
}

function OneSide({ trials }: { trials: Trial[] }) {
  const { trial, chooser } = useRepeat(trials);
  const pairs = callsOf(trial?.trajectory).map((step) => ({ baseline: step, differs: false }));
  return (
    <>
      {trial && <Asked trial={trial} />}
      <Answered title="Result" trial={trial} chooser={chooser} />
      <Steps pairs={pairs} sides={[trial]} />
    </>
  );
}

function BothSides(props: { baseline: Trial[]; candidate: Trial[] }) {
  const before = useRepeat(props.baseline);
  const after = useRepeat(props.candidate);
  const asked = [before.trial, after.trial].filter((trial) => trial !== undefined);
  const isSameCase = asked.every(({ case_digest }) => case_digest === asked[0]?.case_digest);
  return (
    <>
      <div className="experiment-sides">
        {asked.slice(isSameCase ? -1 : 0).map((trial, side) => (
          <Asked key={side} trial={trial} />
        ))}
      </div>
      <div className="experiment-sides">
        <Answered title="Baseline" {...before} />
        <Answered title="Candidate" {...after} />
      </div>
      <Steps
        pairs={aligned(callsOf(before.trial?.trajectory), callsOf(after.trial?.trajectory))}
        sides={[before.trial, after.trial]}
      />
    </>
  );
}

export function CaseTrials({ id, result }: { id: string; result: CaseResult }) {
  return <Loaded query={useQuery(trialsQuery(id, result))}>{(trials) => <OneSide trials={trials} />}</Loaded>;
}

export function ComparedTrials(props: { baselineId: string; candidateId: string; compared: ComparedCase }) {
  const before = useQuery(trialsQuery(props.baselineId, props.compared.baseline));
  const after = useQuery(trialsQuery(props.candidateId, props.compared.candidate));
  return (
    <Loaded query={before}>
      {(baseline) => (
        <Loaded query={after}>
          {(candidate) => <BothSides baseline={baseline} candidate={candidate} />}
        </Loaded>
      )}
    </Loaded>
  );
}
