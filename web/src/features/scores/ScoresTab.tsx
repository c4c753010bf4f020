import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { type FormEvent, useState } from "react";
import { post } from "../../api/client";
import { tracePath, useChange } from "../../api/queries";
import { plural } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { RunFeedback } from "../feedback/RunFeedback";
import { useRun } from "../run/useRun";
import { useMayEvaluate } from "./parts";
import { type RunScores, type Score, scoreQueries } from "./queries";
import { ClaimCard, ScoreCard } from "./ScoreCard";

const WORST_FIRST = ["fail", "unscored", "scored", "pass"];

function EvaluateNow({ traceId }: { traceId: string }) {
  const evaluators = useQuery(scoreQueries.evaluators()).data;
  const evaluate = useChange(async (name: string) => {
    await post(`${tracePath(traceId)}/scores`, { evaluators: [name] });
  });

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    evaluate.mutate(String(new FormData(event.currentTarget).get("evaluator")));
  }

  if (!evaluators) return null;
  if (!evaluators.length)
    return (
      <Link to="/evaluation/evaluators" search={{ view: "edit" }} className="link">
        Make an evaluator
      </Link>
    );
  return (
    <form className="stack" aria-label="Run an evaluator" onSubmit={submit}>
      <div className="row">
        <select className="field" name="evaluator" aria-label="Evaluator">
          {evaluators.map(({ name }) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <button type="submit" className="button" disabled={evaluate.isPending}>
          {evaluate.isPending ? "Evaluating…" : "Evaluate now"}
        </button>
      </div>
      {evaluate.error && <Notice tone="bad">{evaluate.error.message}</Notice>}
    </form>
  );
}

function Cards({ label, scores, outdated }: { label: string; scores: Score[]; outdated?: string[] }) {
  return (
    <ul className="card" aria-label={label}>
      <Gradually items={scores}>
        {(score) => <ScoreCard key={score.id} score={score} isOutdated={outdated?.includes(score.id)} />}
      </Gradually>
    </ul>
  );
}

function OfRun({ traceId, found: { scores, claimed, outdated } }: { traceId: string; found: RunScores }) {
  const [showsEarlier, setShowsEarlier] = useState(false);
  const mayEvaluate = useMayEvaluate();
  const earlier = scores.filter(({ standing }) => standing !== "stands");
  const standing = WORST_FIRST.flatMap((outcome) =>
    scores.filter((score) => score.standing === "stands" && score.outcome === outcome),
  );
  return (
    <>
      <Section title="Scores" hint="The latest of each evaluator, for the run's whole task">
        {standing.length ? (
          <Cards label="Scores" scores={standing} outdated={outdated} />
        ) : (
          <p className="faint">None yet.</p>
        )}
        {mayEvaluate && <EvaluateNow traceId={traceId} />}
        {earlier.length > 0 && (
          <div>
            <button type="button" className="link" onClick={() => setShowsEarlier(!showsEarlier)}>
              {showsEarlier ? "Hide" : "Show"} {plural(earlier.length, "other score")}
            </button>
          </div>
        )}
        {showsEarlier && <Cards label="Other scores" scores={earlier} />}
      </Section>
      {claimed.length > 0 && (
        <Section title="Claimed by the run" hint="From the agent's own telemetry. They count for nothing">
          <ul className="card" aria-label="Claimed scores">
            <Gradually items={claimed}>{(claim, index) => <ClaimCard key={index} claim={claim} />}</Gradually>
          </ul>
        </Section>
      )}
    </>
  );
}

export function ScoresTab() {
  const { traceId } = useRun();
  return (
    <div className="scroll">
      <div className="sheet narrow">
        <Loaded query={useQuery(scoreQueries.ofRun(traceId))}>
          {(found) => (
            <>
              <OfRun traceId={traceId} found={found} />
              <RunFeedback />
            </>
          )}
        </Loaded>
      </div>
    </div>
  );
}
