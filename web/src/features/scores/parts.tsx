import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { RotateCw } from "lucide-react";
import { post } from "../../api/client";
import { useChange } from "../../api/queries";
import { cost, count, duration, plural, shortId } from "../../lib/format";
import { queryString } from "../../lib/url";
import { Badge, Notice, type Tone } from "../../ui/marks";
import { Text } from "../../ui/Text";
import { hindrance, useMe } from "../people/me";
import { SpanLink } from "../span/SpanLink";
import { Withheld } from "../span/Withheld";
import {
  type Question,
  type Score,
  scoreParameters,
  scoreQueries,
  type Trial,
  type Verdict,
} from "./queries";
import "./scores.css";

export const OUTCOMES: Record<Score["outcome"], { name: string; tone: Tone }> = {
  pass: { name: "Pass", tone: "good" },
  fail: { name: "Fail", tone: "bad" },
  scored: { name: "No verdict", tone: "neutral" },
  unscored: { name: "Could not score", tone: "warn" },
};

export const SOURCES: Record<Score["source"], string> = {
  check: "Check",
  judge: "Model judge",
  function: "Function",
  person: "Person",
};

const figures = new Intl.NumberFormat("en-US", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
} as Intl.NumberFormatOptions);

export function figure(value: number | null): string {
  return value === null ? "–" : figures.format(value);
}

/** Evaluating spends the project's budget and changes what all its tenants see. */
export function useMayEvaluate(): boolean {
  const me = useMe();
  return !hindrance(me, "judge", "content", "evidence") && !me.tenant;
}

const UNITS: Record<string, (value: number) => string> = {
  cost,
  latency: duration,
  tokens: (value) => `${figure(value)} tok`,
};

/** A budget's value is an amount. An earlier version may have been of another type, so its value stays bare. */
export function useMeasure() {
  const evaluators = useQuery(scoreQueries.evaluators(true)).data;
  return ({
    evaluator,
    evaluator_version,
    source,
  }: Pick<Score, "evaluator" | "source"> & { evaluator_version: string | null }) => {
    const latest = evaluators?.find(({ name }) => name === evaluator);
    const isIt = source === "check" && (!evaluator_version || evaluator_version === String(latest?.version));
    return (isIt && latest && UNITS[latest.type]) || figure;
  };
}

export function ScoreOutcome({ score }: { score: Score }) {
  return <Outcome said={score} measure={useMeasure()(score)} />;
}

function Outcome({
  said: { outcome, value, label },
  measure = figure,
}: {
  said: Verdict;
  measure?: (value: number) => string;
}) {
  const repeatsVerdict = value === { pass: 1, fail: 0 }[outcome as string];
  const measured = [value !== null && !repeatsVerdict && measure(value), label].filter(Boolean).join(" · ");
  return (
    <span className="row">
      {(outcome !== "scored" || !measured) && (
        <Badge tone={OUTCOMES[outcome].tone}>{OUTCOMES[outcome].name}</Badge>
      )}
      {measured && <span className="truncate number">{measured}</span>}
    </span>
  );
}

export function OpinionBadge() {
  return (
    <Badge tone="open" title="A model's reasoning, which may be wrong">
      Opinion
    </Badge>
  );
}

export function isOpinion(said: Verdict, judgeModel: string | null): boolean {
  return Boolean(judgeModel && said.reason && said.outcome !== "unscored");
}

export function Reason({ said, judgeModel }: { said: Verdict; judgeModel: string | null }) {
  if (said.reason === null) return <Withheld />;
  if (!said.reason) return null;
  return (
    <p className="score-reason">
      {isOpinion(said, judgeModel) && <OpinionBadge />}
      <Text text={said.reason} />
    </p>
  );
}

export function EvaluatorName({ score }: { score: { evaluator: string; evaluator_version: string | null } }) {
  const version = score.evaluator_version;
  return (
    <span className="truncate" title={score.evaluator}>
      {score.evaluator}
      {version && <span className="faint"> {/^\d{1,9}$/.test(version) ? `v${version}` : version}</span>}
    </span>
  );
}

export function EvaluatorLink({ reference }: { reference: string }) {
  const [name = "", version] = reference.split("@");
  return (
    <Link to="/evaluation/evaluators" search={{ name, version }} className="link">
      {name}
      {version && ` v${version}`}
    </Link>
  );
}

export function TrialResult({ trial: { result, judge_model, cost: spent } }: { trial: Trial }) {
  return (
    <div className="stack">
      <div className="row wrap">
        <Outcome said={result} />
        {result.span_id && <SpanLink span={result}>Span {shortId(result.span_id)}</SpanLink>}
        <span className="faint small">
          {[judge_model, spent !== null && cost(spent), "Not stored"].filter(Boolean).join(" · ")}
        </span>
      </div>
      <Reason said={result} judgeModel={judge_model} />
    </div>
  );
}

export function Retry({ question, runs }: { question: Question; runs: number }) {
  const mayRetry = useMayEvaluate();
  const retry = useChange<void>(async () => {
    await post(`/scores/retry${queryString(scoreParameters(question))}`, undefined);
  });
  if (!runs) return null;
  return (
    <Notice tone="warn">
      <div className="row wrap">
        <span className="grow">
          A judge could not score {plural(runs, "run")}, for a cause that may have passed.{" "}
          {retry.isSuccess && "It has been asked again."} {retry.error?.message}
        </span>
        {mayRetry && (
          <button type="button" className="button" disabled={retry.isPending} onClick={() => retry.mutate()}>
            <RotateCw /> Retry {count(runs)}
          </button>
        )}
      </div>
    </Notice>
  );
}
