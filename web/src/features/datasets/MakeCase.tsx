import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { FlaskConical } from "lucide-react";
import { useId, useState } from "react";
import { ask } from "../../api/client";
import { tracePath } from "../../api/queries";
import { queryClient } from "../../api/queryClient";
import type { Explanation } from "../../api/types";
import { plural } from "../../lib/format";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { AgentCommands } from "../experiments/AgentCommands";
import { BlamedPrompts } from "../prompts/BlamedPrompts";
import { provenEntries } from "../replay/types";
import { useRun } from "../run/useRun";
import { CaseForm } from "./CaseForm";
import { type CaseReference, datasetQueries, useMayChange } from "./queries";
import "./datasets.css";

interface Props {
  traceId: string;
  entries: string[];
}

function DraftForm({ traceId, entries, close }: Props & { close: () => void }) {
  const draft = useQuery(datasetQueries.draft(traceId));
  const names = useQuery(datasetQueries.all()).data?.items.map(({ name }) => name) ?? [];
  const [dataset, setDataset] = useState("regressions");
  const list = useId();

  async function save(parts: Record<string, unknown>) {
    if (!dataset.trim()) throw new Error("Name the dataset that the case goes into.");
    await ask("POST", `${tracePath(traceId)}/case`, { ...parts, dataset: dataset.trim() });
    await queryClient.refetchQueries({ queryKey: datasetQueries.madeFrom(traceId).queryKey });
    close();
  }

  return (
    <Loaded query={draft}>
      {({ case: drafted, warnings }) => (
        <div className="card card-row stack make-case">
          {warnings.map((warning) => (
            <Notice key={warning} tone="warn">
              {warning}
            </Notice>
          ))}
          <p className="muted">
            The case keeps a recording of {plural(drafted.recorded_steps ?? 0, "step")}, which answers the
            agent’s calls when it runs. Saving it marks this run bad.
          </p>
          <CaseForm start={drafted} hasId submit="Save the case" save={save} cancel={close}>
            <label className="labelled grow">
              Dataset
              <input
                className="field"
                list={list}
                value={dataset}
                maxLength={100}
                onChange={(event) => setDataset(event.target.value)}
              />
            </label>
            <datalist id={list}>
              {names.map((name) => (
                <option key={name} value={name} />
              ))}
            </datalist>
          </CaseForm>
          <details>
            <summary className="small link">Or keep it in your repository, minimized</summary>
            <AgentCommands
              entries={entries}
              commands={[{ verb: "datasets make-case", words: [traceId], options: { file: "cases.jsonl" } }]}
            />
          </details>
        </div>
      )}
    </Loaded>
  );
}

function Held({ cases, entries }: { cases: CaseReference[]; entries: string[] }) {
  const [first] = cases;
  if (!first) return null;
  return (
    <div className="card card-row stack">
      {cases.map(({ dataset, id }) => (
        <p key={`${dataset} ${id}`} className="prose">
          This run is the case{" "}
          <Link to="/datasets/$name" params={{ name: dataset }} search={{ case: id }} className="link">
            {id}
          </Link>{" "}
          in the dataset {dataset}.
        </p>
      ))}
      <AgentCommands
        entries={entries}
        commands={[
          { purpose: "The gate is red until the fix is in:", verb: "gate", words: [first.dataset] },
          {
            purpose: "Before you fix it, you can cut the case down to what the failure needs:",
            verb: "datasets minimize",
            words: [first.dataset, first.id],
          },
        ]}
      />
    </div>
  );
}

function OfRun({ traceId, entries }: Props) {
  const [isOpen, setOpen] = useState(false);
  const cases = useQuery(datasetQueries.madeFrom(traceId)).data ?? [];
  if (isOpen) return <DraftForm traceId={traceId} entries={entries} close={() => setOpen(false)} />;
  return (
    <>
      <Held cases={cases} entries={entries} />
      <div className="row">
        <button type="button" className="button" onClick={() => setOpen(true)}>
          <FlaskConical /> {cases.length ? "Make another case" : "Make a case"}
        </button>
      </div>
    </>
  );
}

export function MakeCase({ explanation }: { explanation: Explanation }) {
  const { root_cause, replays, failed_evaluations } = explanation;
  const { traceId, trace } = useRun();
  const hasGoneWrong = root_cause || trace.data?.review === "bad" || failed_evaluations.length > 0;
  if (!useMayChange() || !hasGoneWrong) return null;
  return (
    <Section title="Regression test" hint="A fix is not done until a case holds it">
      {root_cause?.source && <BlamedPrompts source={root_cause.source} />}
      <OfRun key={traceId} traceId={traceId} entries={provenEntries(replays)} />
    </Section>
  );
}
