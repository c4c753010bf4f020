import { ArrowRight } from "lucide-react";
import { word } from "./attributes";
import { Field, type OfSpan, Panel, Row } from "./Fields";

export function Agent({ span }: OfSpan) {
  const delegator = word(span, "butfor.delegation.by");
  return (
    <>
      <Panel title="Agent">
        <dl className="fields">
          <Field span={span} name="Role" attribute="butfor.agent.role" />
          <Field span={span} name="Goal" attribute="butfor.agent.goal" />
          <Field span={span} name="Persona" attribute="butfor.agent.persona" />
        </dl>
      </Panel>
      <Panel title="Delegation">
        <dl className="fields">
          <Row name="Handed on">
            {delegator && (
              <span className="row wrap">
                <strong className="prose">{delegator}</strong>
                <ArrowRight className="faint" role="img" aria-label="to" />
                <strong className="prose">{word(span, "gen_ai.agent.name") ?? span.name}</strong>
              </span>
            )}
          </Row>
          <Field span={span} name="Permitted" attribute="butfor.delegation.scope" />
        </dl>
      </Panel>
    </>
  );
}

export function Reasoning({ span }: OfSpan) {
  return (
    <Panel title="Reasoning">
      <dl className="fields">
        <Field span={span} name="Given" attribute="butfor.reasoning.context" />
        <Field span={span} name="Knowing" attribute="butfor.reasoning.knowledge" />
        <Field span={span} name="By the rules" attribute="butfor.reasoning.rules" />
        <Field span={span} name="Concluded" attribute="butfor.reasoning.outcome" />
      </dl>
    </Panel>
  );
}

export function Task({ span }: OfSpan) {
  return (
    <Panel title="Task">
      <dl className="fields">
        <Field span={span} name="To do" attribute="butfor.task.description" />
        <Field span={span} name="Status" attribute="butfor.task.status" />
        <Field span={span} name="Waits for" attribute="butfor.task.depends_on" />
      </dl>
    </Panel>
  );
}
