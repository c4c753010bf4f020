import { useQuery } from "@tanstack/react-query";
import { getRouteApi, Link } from "@tanstack/react-router";
import { ChevronsUpDown } from "lucide-react";
import { useState } from "react";
import { queries } from "../../api/queries";
import type { Comparison } from "../../api/types";
import { plural, shortId } from "../../lib/format";
import { useDraft } from "../../lib/hooks";
import { useRowKeys } from "../../lib/keys";
import { Section } from "../../ui/layout";
import { Gradually } from "../../ui/paging";
import { Loaded } from "../../ui/states";
import { AutomaticBaselines, Baselines } from "../run/Baselines";
import { useRun } from "../run/useRun";
import { WithEvidence } from "../span/evidence";
import { Aspects } from "./Aspects";
import { Differences } from "./Differences";
import { folded } from "./folding";
import { differs, StepRow } from "./StepRow";
import "./comparison.css";

const route = getRouteApi("/runs/$traceId/comparison");

/** A stage such as `propose` says little without its action. */
function placeOf(steps: Comparison["steps"], index: number): string {
  const step = steps[index];
  const action = steps.slice(0, index).findLast(({ depth }) => step && depth < step.depth);
  return step?.kind === "action" && action?.kind === "action"
    ? `${step.name} ${action.name}`
    : `${step?.name}`;
}

function Steps({ comparison, nearest }: { comparison: Comparison; nearest: string }) {
  const navigate = route.useNavigate();
  const [choice, setChoice] = useDraft(route.useSearch().expected ?? "");
  const [isUnfolded, setUnfolded] = useState(false);
  const showExpected = choice !== "";
  const all = [
    ...comparison.differences,
    ...comparison.steps,
    ...comparison.steps.flatMap((step) => step.differences),
  ];
  const expected = all.filter((item) => item.expected).length;
  const steps = comparison.steps.filter(
    (step) => showExpected || !(step.expected && step.change === "missing"),
  );
  const divergence = steps.findIndex((step) => step.first_divergence);
  const lines = folded(steps, (step) => isUnfolded || step.first_divergence || differs(step, showExpected));
  const overall = comparison.differences.filter((difference) => showExpected || !difference.expected);

  function toggle() {
    const next = showExpected ? "" : "shown";
    setChoice(next);
    navigate({ search: (search) => ({ ...search, expected: next || undefined }), replace: true });
  }

  return (
    <div className="stack">
      <div className="row wrap">
        <p className="grow">
          {divergence < 0 ? (
            "No step leaves the good runs in a way that matters."
          ) : (
            <>
              This run first leaves the good runs at{" "}
              <strong className="mono">{placeOf(steps, divergence)}</strong>.
            </>
          )}
        </p>
        {expected > 0 && (
          <label className="row muted" title="Good runs differ from each other in these too">
            <input type="checkbox" checked={showExpected} onChange={toggle} />
            Show {plural(expected, "expected difference")}
          </label>
        )}
      </div>
      <Aspects aspects={comparison.aspects} />
      <div className="card">
        <div className="step-line step-heads card-head small faint">
          <span>Step</span>
          <span>
            Nearest good run{" "}
            <Link to="/runs/$traceId" params={{ traceId: nearest }} className="link mono">
              {shortId(nearest)}
            </Link>
          </span>
          <span>This run</span>
        </div>
        {overall.length > 0 && (
          <div className="step">
            <div className="step-line muted">The run as a whole</div>
            <Differences differences={overall} />
          </div>
        )}
        <Gradually
          items={lines}
          reach={lines.findIndex((line) => "step" in line && line.step.first_divergence)}
        >
          {(line, index) =>
            "step" in line ? (
              <StepRow key={index} step={line.step} showExpected={showExpected} />
            ) : (
              <button
                key={index}
                type="button"
                className="step steps-folded small"
                onClick={() => setUnfolded(true)}
              >
                <ChevronsUpDown /> {plural(line.folded, "step")} as in good runs
              </button>
            )
          }
        </Gradually>
      </div>
    </div>
  );
}

export function ComparisonTab() {
  const { traceId, baseline } = useRun();
  const comparison = useQuery(queries.comparison(traceId, baseline));
  useRowKeys();
  return (
    <WithEvidence>
      {comparison.error && (
        <div className="toolbar">
          <AutomaticBaselines />
        </div>
      )}
      <Loaded query={comparison}>
        {(loaded) => (
          <div className="sheet">
            {loaded.nearest ? (
              <Steps comparison={loaded} nearest={loaded.nearest} />
            ) : (
              <p>
                There is no good run to compare with yet. Send more runs of this workflow, mark one as good,
                or name one below.
              </p>
            )}
            <Section title="Compared with">
              <Baselines chosen={loaded} />
            </Section>
          </div>
        )}
      </Loaded>
    </WithEvidence>
  );
}
