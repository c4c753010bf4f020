import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { RotateCw } from "lucide-react";
import { post } from "../../api/client";
import { cost, shortId } from "../../lib/format";
import { Fact } from "../../ui/layout";
import { Badge, Notice, TrustBadge } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { useRun } from "../run/useRun";
import { SpanLink } from "../span/SpanLink";
import { EvaluatorName, figure, Reason, ScoreOutcome, SOURCES, TrialResult, useMayEvaluate } from "./parts";
import type { Repetition, RunScores, Score } from "./queries";

const TARGETS = { answer: "The answer", step: "A step", trajectory: "The trajectory" };

function useSpanOfRun() {
  const { traceId, trace } = useRun();
  return (span_id: string) => {
    const name = trace.data?.spans.find((span) => span.span_id === span_id)?.name;
    return name === undefined ? undefined : { trace_id: traceId, name };
  };
}

function NamedSpan({ traceId, spanId }: { traceId?: string; spanId: string }) {
  const known = useSpanOfRun()(spanId);
  const trace_id = traceId ?? known?.trace_id;
  if (!trace_id) return <code title="In another trace of the task">{shortId(spanId)}</code>;
  return <SpanLink span={{ trace_id, span_id: spanId }}>{known?.name || shortId(spanId)}</SpanLink>;
}

function Rubric({ text }: { text: string | null }) {
  return (
    text && (
      <details className="score-rubric">
        <summary className="faint small">Rubric</summary>
        <Text text={text} />
      </details>
    )
  );
}

function Again({ again: { trial, agrees, run_has_changed } }: { again: Repetition }) {
  return (
    <div role="status">
      <Notice tone={agrees ? "neutral" : "warn"}>
        <p>
          {agrees ? "It gives the same again." : "It gives something else now."}{" "}
          {run_has_changed && "The run has changed since it was scored."}
        </p>
        <TrialResult trial={trial} />
      </Notice>
    </div>
  );
}

export function ScoreCard({ score, isOutdated }: { score: Score; isOutdated?: boolean }) {
  const { evaluator: name, evaluator_version: version } = score;
  const isOurs = score.source === "check" || score.source === "judge";
  const mayRepeat = useMayEvaluate() && isOurs;
  const again = useMutation({ mutationFn: () => post<Repetition>(`/scores/${score.id}/repeat`, undefined) });
  return (
    <li className="card-row stack" aria-label={name}>
      <div className="row wrap">
        <strong className="row">
          {isOurs ? (
            <Link to="/evaluation/evaluators" search={{ name, version }} className="link row">
              <EvaluatorName score={score} />
            </Link>
          ) : (
            <EvaluatorName score={score} />
          )}
        </strong>
        <ScoreOutcome score={score} />
        {score.standing !== "stands" && <Badge tone="open">Not current</Badge>}
        {isOutdated && <Badge tone="warn">The run has changed since</Badge>}
        {mayRepeat && (
          <button
            type="button"
            className="button push"
            title="The same version on the same run. Nothing is stored."
            disabled={again.isPending}
            onClick={() => again.mutate()}
          >
            <RotateCw /> Run again
          </button>
        )}
      </div>
      <Reason said={score} judgeModel={score.judge_model} />
      <dl className="facts">
        <Fact name="Judged">{TARGETS[score.target]}</Fact>
        <Fact name="Span">
          <NamedSpan traceId={score.trace_id} spanId={score.span_id} />
        </Fact>
        <Fact name="Cites">
          {score.cited.length > 0 && (
            <span className="row wrap">
              {score.cited.slice(0, 20).map((spanId) => (
                <NamedSpan key={spanId} spanId={spanId} />
              ))}
            </span>
          )}
        </Fact>
        <Fact name="Source">{SOURCES[score.source]}</Fact>
        <Fact name="Model">{score.judge_model}</Fact>
        <Fact name="Cost">{score.cost !== null && cost(score.cost)}</Fact>
        <Fact name="Release">{score.release}</Fact>
        <Fact name={score.rule_id ? "Scored by a rule" : "Scored"}>
          <Time at={score.created_at} />
        </Fact>
      </dl>
      <Rubric text={score.rubric} />
      {again.error && <Notice tone="bad">{again.error.message}</Notice>}
      {again.data && <Again again={again.data} />}
    </li>
  );
}

export function ClaimCard({ claim }: { claim: RunScores["claimed"][number] }) {
  const said = [claim.value !== null && figure(claim.value), claim.label].filter(Boolean).join(" · ");
  return (
    <li className="card-row stack" aria-label={claim.name}>
      <div className="row wrap">
        <strong className="row">
          <EvaluatorName score={{ evaluator: claim.name, evaluator_version: claim.evaluator_version }} />
        </strong>
        <TrustBadge verified={false} />
        <span className="truncate number">{said || <span className="faint">No value</span>}</span>
      </div>
      {claim.explanation && <Text text={claim.explanation} />}
      <dl className="facts">
        <Fact name="Span">
          <NamedSpan traceId={claim.trace_id} spanId={claim.span_id} />
        </Fact>
        <Fact name="Model">{claim.judge_model}</Fact>
        <Fact name="Error">{claim.error}</Fact>
      </dl>
      <Rubric text={claim.rubric} />
    </li>
  );
}
