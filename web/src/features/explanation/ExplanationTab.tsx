import { useQuery } from "@tanstack/react-query";
import { queries } from "../../api/queries";
import type { Explanation } from "../../api/types";
import { useRowKeys } from "../../lib/keys";
import { Section } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { MakeCase } from "../datasets/MakeCase";
import { Agents } from "../graph/Agents";
import { CausalGraph } from "../graph/CausalGraph";
import { FailedEvaluations } from "../incidents/FailedEvaluations";
import { SecondOpinion } from "../judges/SecondOpinion";
import { ReplaySection } from "../replay/ReplaySection";
import { AutomaticBaselines, Baselines } from "../run/Baselines";
import { useRun } from "../run/useRun";
import { WithEvidence } from "../span/evidence";
import { Account } from "./Account";
import { Actions } from "./Actions";
import { Affected } from "./Affected";
import { Chain, Statements } from "./Chain";
import { Timeline } from "./Timeline";
import { Writes } from "./Writes";
import "./explanation.css";

function Incident({ explanation }: { explanation: Explanation }) {
  const { findings, actions, writes, remarks, evidence_gaps } = explanation;
  return (
    <div className="sheet">
      <Account explanation={explanation} />
      <Affected explanation={explanation} />
      {findings.length > 0 && (
        <Section title="Causal chain" hint="From the root cause to the harm">
          <Chain explanation={explanation} />
        </Section>
      )}
      {explanation.contributing_factors.length > 0 && (
        <Section
          title="Contributing factors"
          hint="Controls that let it through, and what would have stopped it"
        >
          <div className="card card-row">
            <Statements statements={explanation.contributing_factors} />
          </div>
        </Section>
      )}
      <FailedEvaluations failures={explanation.failed_evaluations} />
      <ReplaySection explanation={explanation} />
      <MakeCase explanation={explanation} />
      <CausalGraph graph={explanation.graph} />
      <Agents graph={explanation.graph} />
      {actions.length > 0 && (
        <Section title="Actions">
          <Actions actions={actions} />
        </Section>
      )}
      {writes.length > 0 && (
        <Section title="Writes" hint="Calls that change something, and where each argument came from">
          <Writes writes={writes} findings={findings} />
        </Section>
      )}
      <Timeline findings={findings} />
      {remarks.length > 0 && (
        <Section title="Remarks" hint="Handled trouble, and differences that do not count as causes">
          <div className="card card-row">
            <Statements statements={remarks} />
          </div>
        </Section>
      )}
      {evidence_gaps.length > 0 && (
        <Section title="Evidence gaps" hint="What the record cannot show, and how to record it">
          <ul className="card">
            {evidence_gaps.map(({ message }) => (
              <li key={message} className="card-row prose">
                {message
                  .split("`")
                  .map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece))}
              </li>
            ))}
          </ul>
        </Section>
      )}
      <SecondOpinion explanation={explanation} />
      <Section title="Compared with">
        <Baselines chosen={explanation} />
      </Section>
    </div>
  );
}

export function ExplanationTab() {
  const { traceId, baseline } = useRun();
  const explanation = useQuery(queries.explanation(traceId, baseline));
  useRowKeys();
  return (
    <WithEvidence>
      {explanation.error && (
        <div className="toolbar">
          <AutomaticBaselines />
        </div>
      )}
      <Loaded query={explanation}>{(loaded) => <Incident explanation={loaded} />}</Loaded>
    </WithEvidence>
  );
}
