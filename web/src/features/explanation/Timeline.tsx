import { Link } from "@tanstack/react-router";
import type { Explanation, Kind } from "../../api/types";
import { plural } from "../../lib/format";
import { Section } from "../../ui/layout";
import { FindingBadge } from "../../ui/marks";
import { useRun } from "../run/useRun";
import { EvidenceLink } from "../span/evidence";
import { SpanName } from "../span/SpanName";
import { Bar } from "../trace/Bar";

const STEP_KINDS: Kind[] = ["llm", "tool", "action", "retrieval", "memory", "guardrail"];
const STEPS_SHOWN = 16;

/** The run's steps in time, around the first finding. */
export function Timeline({ findings }: { findings: Explanation["findings"] }) {
  const {
    traceId,
    trace: { data: trace },
  } = useRun();
  if (!trace) return null;
  const steps = trace.spans
    .filter((span) => STEP_KINDS.includes(span.kind) && !span.duplicate_of)
    .sort((a, b) => a.offset_ms - b.offset_ms);
  if (!steps.length) return null;

  const focus = steps.findIndex(({ span_id }) => span_id === findings[0]?.span_id);
  const first = Math.max(0, Math.min(focus - STEPS_SHOWN / 2, steps.length - STEPS_SHOWN));
  const all = (
    <Link to="/runs/$traceId" params={{ traceId }} search={{ view: "waterfall" }} className="link">
      {steps.length > STEPS_SHOWN
        ? `${STEPS_SHOWN} of ${plural(steps.length, "step")}; open the waterfall`
        : "Open the waterfall"}
    </Link>
  );
  return (
    <Section title="Timeline" hint={all}>
      <div className="card">
        {steps.slice(first, first + STEPS_SHOWN).map((span) => {
          const finding = findings.findIndex(({ span_id }) => span_id === span.span_id);
          return (
            <EvidenceLink
              key={span.span_id}
              span={{ trace_id: traceId, span_id: span.span_id }}
              className="row timeline-step"
            >
              <SpanName span={span} />
              <FindingBadge place={finding} />
              <span className="grow" />
              <Bar span={span} totalMs={trace.duration_ms} />
            </EvidenceLink>
          );
        })}
      </div>
    </Section>
  );
}
