import { Badge, Notice, TrustBadge } from "../../ui/marks";
import { word } from "./attributes";
import { Field, type OfSpan, Panel, Row } from "./Fields";

const ENFORCED = new Map([
  ["block", "blocked it"],
  ["validate", "had it validated"],
  ["filter", "filtered it"],
  ["escalate", "escalated it"],
  ["none", "let it through"],
]);

function Verdict({ span }: OfSpan) {
  const [verdict, enforced, target] = ["verdict", "enforced", "target"].map((name) =>
    word(span, `butfor.guardrail.${name}`),
  );
  const examined = target ? `The ${target.replaceAll("_", " ")}` : "What it examined";
  const done = enforced && (ENFORCED.get(enforced) ?? `enforced “${enforced}”`);
  if (verdict !== "fail" && verdict !== "pass")
    return (
      <dl className="fields">
        <Row name="Examined">{target}</Row>
        <Row name="Verdict">{verdict}</Row>
        <Row name="Enforced">{enforced}</Row>
      </dl>
    );
  if (verdict === "pass")
    return (
      <Notice tone="neutral">
        {examined} <strong>passed</strong>.
        {done && enforced !== "none" && ` It is set to enforce “${enforced}”.`}
      </Notice>
    );
  return (
    <Notice tone={enforced === "none" ? "bad" : "warn"}>
      {examined} <strong>failed</strong>
      {done ? `, and the guardrail ${done}.` : ". What was done about it is not recorded."}
    </Notice>
  );
}

export function Guardrail({ span }: OfSpan) {
  return (
    <Panel title="Guardrail">
      <Verdict span={span} />
      <dl className="fields">
        <Field span={span} name="Rule" attribute="butfor.guardrail.constraint" />
        <Field span={span} name="Reason" attribute="butfor.guardrail.reason" />
      </dl>
    </Panel>
  );
}

export function Evaluation({ span }: OfSpan) {
  const [score, grade] = ["value", "label"].map((name) => word(span, `gen_ai.evaluation.score.${name}`));
  const aside = (
    <>
      <TrustBadge verified={false} />
      <span className="faint small">The sender's own judgement</span>
    </>
  );
  return (
    <Panel title="Evaluation" aside={aside}>
      <dl className="fields">
        <Field span={span} name="Metric" attribute="gen_ai.evaluation.name" />
        <Row name="Result">
          {(score || grade) && (
            <span className="row wrap">
              {score && <strong>{score}</strong>} {grade && <Badge>{grade}</Badge>}
            </span>
          )}
        </Row>
        <Field span={span} name="Because" attribute="gen_ai.evaluation.explanation" />
        <Field span={span} name="Case" attribute="butfor.evaluation.case" />
        <Field span={span} name="Rubric" attribute="butfor.evaluation.rubric" />
        <Field span={span} name="Judge" attribute="butfor.evaluation.judge_model" />
        <Field span={span} name="Version" attribute="butfor.evaluation.evaluator_version" />
      </dl>
    </Panel>
  );
}
