import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { queries } from "../../api/queries";
import { label, shortId } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Badge, KindIcon } from "../../ui/marks";
import { Gradually } from "../../ui/paging";
import { Value } from "../../ui/Value";
import { MessageView } from "../conversation/MessageView";
import type { QueuedRun, Trajectory } from "./queries";

type Step = Trajectory["steps"][number];

function Side({ name, value }: { name: string; value: unknown }) {
  if (value == null) return null;
  return (
    <div className="message">
      <span className="message-role">{name}</span>
      <div className="stack message-body">
        <Value value={value} />
      </div>
    </div>
  );
}

function StepView({ step, isOpen }: { step: Step; isOpen: boolean }) {
  return (
    <details className="card-row" open={isOpen}>
      <summary className="row" data-stop>
        <KindIcon kind={step.kind} />
        <span className="truncate">{step.name}</span>
        {step.error && <Badge tone="bad">Error</Badge>}
        {step.final_state && <Badge>{label(step.final_state)}</Badge>}
      </summary>
      <Side name="Input" value={step.input} />
      <Side name="Decision" value={step.decision} />
      <Side name="Output" value={step.output} />
      <Side name="Error" value={step.error} />
    </details>
  );
}

export function RunToLabel({ queued, run }: { queued: QueuedRun; run: Trajectory }) {
  const turns = useQuery(queries.conversation(queued.trace_id)).data ?? [];
  const judged = queued.span_id && run.steps.findLast(({ span_id }) => span_id === queued.span_id);
  const link = (
    <Link to="/runs/$traceId" params={{ traceId: queued.trace_id }} target="_blank" className="link">
      {run.agent || "Run"} {shortId(queued.trace_id)}
    </Link>
  );
  return (
    <article className="labelling-run" aria-label={`Run ${queued.trace_id}`}>
      <Section title={judged ? "The step to label" : "Request and answer"} hint={link}>
        <div className="card">
          <div className="card-row">
            <Side name="Request" value={run.input ?? "Not recorded"} />
            {!judged && <Side name="Answer" value={run.output ?? "Not recorded"} />}
            {!judged && <Side name="Error" value={run.error} />}
          </div>
          {judged && <StepView step={judged} isOpen />}
        </div>
      </Section>
      {run.steps.length > 0 && (
        <Section title="Steps" hint="j and k move, Enter opens">
          <div className="card">
            <Gradually items={run.steps}>
              {(step, index) => <StepView key={index} step={step} isOpen={false} />}
            </Gradually>
          </div>
        </Section>
      )}
      {turns.length > 0 && (
        <Section title="Conversation">
          <Gradually items={turns}>{(turn, index) => <MessageView key={index} message={turn} />}</Gradually>
        </Section>
      )}
    </article>
  );
}
