import type { Comparison } from "../../api/types";
import { duration, label } from "../../lib/format";
import { Badge, KindIcon, StatusIcon } from "../../ui/marks";
import { Scalar } from "../../ui/Value";
import { EvidenceLink } from "../span/evidence";

type Step = Comparison["steps"][number];

const INDENT = 14;
const DEEPEST_INDENT = 8;

function reveal(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

export function Differences({ differences }: { differences: Step["differences"] }) {
  const shown = (value: unknown) =>
    value == null ? <span className="faint">absent</span> : <Scalar value={value} />;
  return differences.map(({ field, value, baseline_value, expected }, index) => (
    <div key={index} className="step-line difference" data-expected={expected}>
      <code className="muted prose">{field}</code>
      <del>{shown(baseline_value)}</del>
      <ins>{shown(value)}</ins>
    </div>
  ));
}

function Side({ side, isStop }: { side: Step["run"]; isStop: boolean }) {
  if (!side) return <span className="faint step-absent">did not happen</span>;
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

export function StepRow({ step, showExpected }: { step: Step; showExpected: boolean }) {
  const differences = step.differences.filter(({ expected }) => showExpected || !expected);
  const differs =
    step.change === "changed"
      ? differences.length > 0
      : step.change !== "same" && (showExpected || !step.expected);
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
          {differs && <Badge tone={step.expected ? "neutral" : "warn"}>{label(step.change)}</Badge>}
          {step.first_divergence && <Badge tone="bad">First divergence</Badge>}
        </span>
        <Side side={step.baseline} isStop={!step.run} />
        <Side side={step.run} isStop />
      </div>
      <Differences differences={differences} />
    </div>
  );
}
