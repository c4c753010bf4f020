import type { ComponentType } from "react";
import type { Kind } from "../../api/types";
import { Gradually } from "../../ui/paging";
import { ActionStage } from "./ActionStage";
import { standIn, unrecorded } from "./attributes";
import { Retrieval } from "./calls";
import { Evaluation, Guardrail } from "./checks";
import { NotRecorded, type OfSpan, Panel, Row } from "./Fields";
import { Memory } from "./Memory";
import { Plan } from "./Plan";
import { Workflow } from "./Workflow";
import { Agent, Reasoning, Task } from "./work";

/** With the starts of the attributes that each view shows. Calls lead with their content, so have none. */
const VIEWS: Partial<Record<Kind, { View: ComponentType<OfSpan>; shows: string[] }>> = {
  agent: { View: Agent, shows: ["butfor.agent.", "butfor.delegation."] },
  reasoning: { View: Reasoning, shows: ["butfor.reasoning."] },
  plan: { View: Plan, shows: ["butfor.plan."] },
  workflow: { View: Workflow, shows: ["butfor.workflow."] },
  task: { View: Task, shows: ["butfor.task."] },
  retrieval: { View: Retrieval, shows: ["butfor.retrieval.", "gen_ai.retrieval.query."] },
  memory: { View: Memory, shows: ["butfor.memory."] },
  guardrail: { View: Guardrail, shows: ["butfor.guardrail."] },
  evaluation: { View: Evaluation, shows: ["butfor.evaluation.", "gen_ai.evaluation."] },
};

const CONTENT_NAMES = new Map([
  ["input.value", "Input"],
  ["output.value", "Output"],
  ["gen_ai.input.messages", "Input messages"],
  ["gen_ai.output.messages", "Output messages"],
  ["gen_ai.system_instructions", "Instructions"],
  ["gen_ai.tool.definitions", "Tools offered"],
  ["gen_ai.tool.call.arguments", "Arguments"],
  ["gen_ai.tool.call.result", "Result"],
  ["gen_ai.retrieval.documents", "Documents"],
]);

export function hasOwnView({ kind, attributes }: OfSpan["span"]): boolean {
  const names = Object.keys(attributes);
  return (
    kind === "action" || Boolean(VIEWS[kind]?.shows.some((start) => names.some((n) => n.includes(start))))
  );
}

export function KindView({ span }: OfSpan) {
  const { View, shows = [] } = VIEWS[span.kind] ?? {};
  const absent = unrecorded(span).filter((name) => !shows.some((start) => name.startsWith(start)));
  return (
    <>
      {View && <View span={span} />}
      {(span.kind === "action" || span.details["butfor.claim"]) && <ActionStage span={span} />}
      <Panel title="Content">
        <dl className="fields">
          <Gradually items={absent}>
            {(name) => (
              <Row key={name} name={CONTENT_NAMES.get(name) ?? name}>
                <NotRecorded {...standIn(span, name)} />
              </Row>
            )}
          </Gradually>
        </dl>
      </Panel>
    </>
  );
}
