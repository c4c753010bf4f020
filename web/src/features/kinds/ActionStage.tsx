import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import { duration, label } from "../../lib/format";
import { Badge, TrustBadge } from "../../ui/marks";
import { Value } from "../../ui/Value";
import { Records } from "../actions/Records";
import { type Action, Answer, ClaimBadge, Outcome, STAGES, STATE_TONES } from "../actions/words";
import { field, word } from "./attributes";
import { Field, Id, type OfSpan, Panel, Row } from "./Fields";

function Track({ stage }: { stage: string }) {
  return (
    <ol className="stage-track small" aria-label="Stages">
      {STAGES.map(({ name, title }) => (
        <li key={name} aria-current={name === stage ? "step" : undefined}>
          {title}
        </li>
      ))}
    </ol>
  );
}

/** An action that was never sent is absent with no fault, so it gets no badge. */
export function FinalStateBadge({ action: { final_state, attempts, reason } }: { action: Action }) {
  if (!attempts.length && ["absent", "pending", "unverified"].includes(final_state)) return null;
  return (
    <Badge
      tone={final_state === "unverified" ? "open" : STATE_TONES[final_state]}
      title={reason ?? undefined}
    >
      {label(final_state)}
    </Badge>
  );
}

/** With the state itself, where the page has already loaded the explanation. */
function ToFinalState({ span }: OfSpan) {
  const explanation = useQuery({ ...queries.explanation(span.trace_id), enabled: false }).data;
  const action = explanation?.actions.find(({ id }) => id === word(span, "butfor.action.id"));
  return (
    <span className="row push">
      <Link to="/runs/$traceId/explanation" params={{ traceId: span.trace_id }} className="link small">
        Final state
      </Link>
      {action && <FinalStateBadge action={action} />}
    </span>
  );
}

export function ActionStage({ span }: OfSpan) {
  const stated = (name: string) => word(span, `butfor.${name}`);
  const [stage, decision, claim] = [stated("action.stage"), stated("decision.outcome"), stated("claim")];
  const [transport, outcome] = [stated("execution.transport"), stated("execution.outcome")];
  const [key, deadline] = [stated("execution.idempotency_key"), Number(stated("action.deadline"))];
  const [sent, records] = [field(span, "butfor.action.arguments"), field(span, "butfor.observation.records")];
  const isAttempt = stage === "execute" || stage === "intent";
  const isSigned = "decision" in span.verified;
  const aside = (
    <>
      {!isSigned && <TrustBadge verified={false} />}
      <ToFinalState span={span} />
    </>
  );
  return (
    <Panel title="Action" aside={aside}>
      {stage && <Track stage={isAttempt ? "execute" : stage} />}
      {stage === "intent" && (
        <p className="muted">Stored before the call left. It does not show that the call arrived.</p>
      )}
      <dl className="fields">
        <Field span={span} name="Name" attribute="butfor.action.name" />
        <Row name="Told the user">{claim && <ClaimBadge outcome={claim} />}</Row>
        <Row name="Arguments">{sent != null && <Value value={sent} />}</Row>
        <Field span={span} name="Withheld" attribute="butfor.action.withheld" />
        <Row name="Decision">
          {decision && (
            <>
              <Outcome outcome={decision} /> {isSigned && <TrustBadge verified />}
            </>
          )}
        </Row>
        <Field span={span} name="Approver" attribute="butfor.decision.approver" />
        <Field span={span} name="Reason" attribute="butfor.decision.reason" />
        <Field span={span} name="Relied on" attribute="butfor.decision.prerequisites" />
        <Field span={span} name="Decision id" attribute="butfor.decision.id" id />
        <Row name="Answer">
          {(transport || outcome) && <Answer transport={transport} outcome={outcome} />}
        </Row>
        <Row name="Idempotency key">{key ? <Id text={key} /> : isAttempt && "None was sent"}</Row>
        <Field span={span} name="Receipt" attribute="butfor.execution.receipt" id />
        <Field span={span} name="Request id" attribute="butfor.execution.correlation_id" id />
        <Field span={span} name="Looked in" attribute="butfor.observation.source" />
        <Row name="Found">
          {Array.isArray(records) ? (
            <Records records={records} />
          ) : (
            records != null && <Value value={records} />
          )}
        </Row>
        <Field span={span} name="Expects" attribute="butfor.action.expected" />
        <Field span={span} name="Records" attribute="butfor.action.expected_count" />
        <Field span={span} name="Condition" attribute="butfor.action.condition" />
        <Row name="Within">{deadline >= 0 && duration(deadline * 1000)}</Row>
        <Field span={span} name="Effect" attribute="butfor.action.effect" />
        <Field span={span} name="Digest" attribute="butfor.action.digest" id />
        <Field span={span} name="Action id" attribute="butfor.action.id" id />
      </dl>
    </Panel>
  );
}
