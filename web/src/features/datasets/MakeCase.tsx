import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { FlaskConical } from "lucide-react";
import { useId, useState } from "react";
import { tracePath } from "../../api/queries";
import type { Explanation } from "../../api/types";
import { plural } from "../../lib/format";
import { Snippet } from "../../ui/copy";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded } from "../../ui/states";
import { useRun } from "../run/useRun";
import { CaseForm } from "./CaseForm";
import { ask, type Case, type Change, datasetQueries, useMayChange } from "./queries";
import { minimizeCommand } from "./wording";
import "./datasets.css";

interface Made {
  case: Case;
  change: Change;
}

function DraftForm({ traceId, done }: { traceId: string; done: (made?: Made) => void }) {
  const draft = useQuery(datasetQueries.draft(traceId));
  const names = useQuery(datasetQueries.all()).data?.items.map(({ name }) => name) ?? [];
  const [dataset, setDataset] = useState("regressions");
  const list = useId();

  async function save(parts: Record<string, unknown>) {
    if (!dataset.trim()) throw new Error("Name the dataset that the case goes into.");
    done(await ask<Made>("POST", `${tracePath(traceId)}/case`, { ...parts, dataset: dataset.trim() }));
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
          <CaseForm start={drafted} hasId submit="Save the case" save={save} cancel={() => done()}>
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
          <p className="faint small">Or keep it in your repository, minimized:</p>
          <Snippet code={`butfor datasets make-case ${traceId} --file cases.jsonl --entry module:function`} />
        </div>
      )}
    </Loaded>
  );
}

function Saved({ made: { case: saved, change } }: { made: Made }) {
  const { name, version } = change;
  return (
    <div className="stack make-case">
      <Notice tone="good">
        Saved as{" "}
        <Link to="/datasets/$name" params={{ name }} search={{ case: saved.id }} className="link">
          {saved.id}
        </Link>{" "}
        in version {version} of {name}.
      </Notice>
      <p className="muted">Minimize it with the faulty release, then hold every release to it:</p>
      <Snippet code={`${minimizeCommand(name, saved.id)}\nbutfor gate ${name} --entry module:function`} />
    </div>
  );
}

function OfRun({ traceId }: { traceId: string }) {
  const [isOpen, setOpen] = useState(false);
  const [made, setMade] = useState<Made>();
  function done(saved?: Made) {
    setMade(saved);
    setOpen(false);
  }
  if (made) return <Saved made={made} />;
  if (isOpen) return <DraftForm traceId={traceId} done={done} />;
  return (
    <div className="row">
      <button type="button" className="button" onClick={() => setOpen(true)}>
        <FlaskConical /> Make a test case
      </button>
    </div>
  );
}

export function MakeCase(_: { explanation: Explanation }) {
  const { traceId } = useRun();
  if (!useMayChange()) return null;
  return (
    <Section title="Regression test" hint="A fix is not done until a test holds it">
      <OfRun key={traceId} traceId={traceId} />
    </Section>
  );
}
