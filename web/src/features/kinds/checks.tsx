import { Link } from "@tanstack/react-router";
import { Badge, Notice, TrustBadge } from "../../ui/marks";
import { ModeBadge } from "../guardrails/GuardrailTable";
import { SpanLink } from "../span/SpanLink";
import { word } from "./attributes";
import { Field, type OfSpan, Panel, Row } from "./Fields";

const PREFIX = "butfor.guardrail.";

const ACTIONS = new Map([
  ["block", { did: "blocked it", setTo: "Block it" }],
  ["validate", { did: "sent it back with the reason", setTo: "Send it back with the reason" }],
  ["filter", { did: "filtered it", setTo: "Filter it" }],
  ["escalate", { did: "escalated it", setTo: "Ask a person" }],
]);
const ON_ERROR = new Map([
  ["closed", "Fail closed: stop the step"],
  ["open", "Fail open: let it through"],
]);
const TARGETS = new Map([["retrieved", "retrieved content"]]);

function said(span: OfSpan["span"], ...names: string[]) {
  return names.map((name) => word(span, PREFIX + name));
}

function Verdict({ span }: OfSpan) {
  const [verdict, enforced, target, mode, onFail] = said(
    span,
    "verdict",
    "enforced",
    "target",
    "mode",
    "on_fail",
  );
  const examined = target ? `The ${TARGETS.get(target) ?? target.replaceAll("_", " ")}` : "What it examined";
  if (verdict === "pass")
    return (
      <Notice tone="neutral">
        {examined} <strong>passed</strong>.
        {enforced && enforced !== "none" && ` It is set to enforce “${enforced}”.`}
      </Notice>
    );
  if (verdict !== "fail" && verdict !== "error")
    return (
      <Notice tone="warn">
        {verdict ? `Its verdict, “${verdict}”, is not one that Butfor knows` : "Its verdict is not recorded"},
        so it does not count as a pass.
      </Notice>
    );
  const isIgnored = enforced === "none" && mode !== "shadow";
  const wouldHave = verdict === "fail" && (ACTIONS.get(onFail ?? "")?.did ?? "acted");
  let ending = ". What was done about it is not recorded.";
  if (mode === "shadow")
    ending = `. In shadow mode nothing is stopped${wouldHave ? `; it would have ${wouldHave}` : ""}.`;
  else if (isIgnored)
    ending = `, and the guardrail ${verdict === "error" ? "failed open" : "let it through"}.`;
  else if (enforced)
    ending = `, and the guardrail ${ACTIONS.get(enforced)?.did ?? `enforced “${enforced}”`}.`;
  return (
    <Notice tone={isIgnored ? "bad" : "warn"}>
      {examined} <strong>{verdict === "fail" ? "failed" : "could not be checked"}</strong>
      {ending}
    </Notice>
  );
}

export function Guardrail({ span }: OfSpan) {
  const [named, mode, onFail, onError, subject, spanId] = said(
    span,
    ...["name", "mode", "on_fail", "on_error", "subject", "span_id"],
  );
  const name = named ?? span.name;
  const [answer, approver] = ["outcome", "approver"].map((part) => word(span, `butfor.decision.${part}`));
  const aside = (
    <>
      {mode && <ModeBadge mode={mode} />}
      <Link to="/guardrails" search={{ name }} className="link small push">
        All its activations
      </Link>
    </>
  );
  return (
    <Panel title="Guardrail" aside={aside}>
      <Verdict span={span} />
      <dl className="fields">
        <Field span={span} name="Rule" attribute={`${PREFIX}constraint`} />
        <Field span={span} name="Reason" attribute={`${PREFIX}reason`} />
        <Row name="Answer">{answer && (approver ? `${answer}, by ${approver}` : answer)}</Row>
        <Row name="Name">{name !== span.name && name}</Row>
        <Row name="Version">{span.artifacts[`guardrail.${name}`]}</Row>
        <Row name="Examined">
          {spanId ? (
            <SpanLink span={{ trace_id: span.trace_id, span_id: spanId }}>{subject ?? spanId}</SpanLink>
          ) : (
            subject
          )}
        </Row>
        <Row name="On a failure">{onFail && (ACTIONS.get(onFail)?.setTo ?? onFail)}</Row>
        <Row name="On an error">{onError && (ON_ERROR.get(onError) ?? onError)}</Row>
        <Field span={span} name="Action" attribute={`${PREFIX}action_id`} id />
        <Field span={span} name="Tool call" attribute={`${PREFIX}call_id`} id />
        <Field span={span} name="Arguments seen" attribute={`${PREFIX}digest`} id />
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
