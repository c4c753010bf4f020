import type { Comparison } from "../../api/types";
import { duration, label } from "../../lib/format";
import { Badge, KindIcon, StatusIcon } from "../../ui/marks";
import { EvidenceLink } from "../span/evidence";
import { Differences } from "./Differences";

type Step = Comparison["steps"][number];

const INDENT = 14;
const DEEPEST_INDENT = 8;

function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

function Side({ side, isStop }: { side: Step["run"]; isStop: boolean }) {
  if (!side) return <span className="faint step-absent">no such step</span>;
  return (
    <EvidenceLink
      span={side.span}
      className="row number step-side"
      title="Open the step"
      data-stop={isStop || undefined}
    >
      <StatusIcon status={side.status} /> {duration(side.duration_ms)}
    </EvidenceLink>
  );
}

function shownDifferences(step: Step, showExpected: boolean) {
  return step.differences.filter(({ expected }) => showExpected || !expected);
}

export function differs(step: Step, showExpected: boolean): boolean {
  if (step.change === "changed") return shownDifferences(step, showExpected).length > 0;
  return step.change !== "same" && (showExpected || !step.expected);
}

export function StepRow({ step, showExpected }: { step: Step; showExpected: boolean }) {
  return (
    <div
      className="step"
      data-divergence={step.first_divergence}
      ref={step.first_divergence ? reveal : undefined}
    >
      <div className="step-line">
        <span className="row wrap" style={{ paddingLeft: Math.min(step.depth, DEEPEST_INDENT) * INDENT }}>
          <KindIcon kind={step.kind} />
          <span className="truncate step-name">{step.name}</span>
          {step.effect === "write" && <Badge>Write</Badge>}
          {differs(step, showExpected) && (
            <Badge tone={step.expected ? "neutral" : "warn"}>{label(step.change)}</Badge>
          )}
          {step.first_divergence && <Badge tone="bad">First divergence</Badge>}
        </span>
        <Side side={step.baseline} isStop={!step.run} />
        <Side side={step.run} isStop />
      </div>
      <Differences differences={shownDifferences(step, showExpected)} />
    </div>
  );
}
