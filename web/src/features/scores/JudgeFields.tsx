import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { label } from "../../lib/format";
import { KINDS, Notice } from "../../ui/marks";
import { judgeQueries } from "../judges/queries";
import { type Spec, scoreQueries } from "./queries";
import type { Answering } from "./specs";

interface Judge {
  rubric?: string;
  target?: string;
  step?: { kind?: string; name?: string };
  labels?: string[];
  passing?: string[];
  scale?: { min?: number; max?: number; pass_at?: number };
  show_steps?: boolean;
  use_expected?: boolean;
  max_characters?: number;
  provider?: string;
  model?: string;
}

const TARGETS = { answer: "The final answer", step: "One step", trajectory: "The whole trajectory" };
const ANSWERINGS = { verdict: "Pass or fail", labels: "One of some labels", scale: "A point on a scale" };

function options(names: Record<string, string>) {
  return Object.entries(names).map(([value, name]) => (
    <option key={value} value={value}>
      {name}
    </option>
  ));
}

function Point({ title, name, value }: { title: string; name: string; value?: number }) {
  return (
    <label className="labelled grow">
      {title}
      <input className="field" name={`spec.${name}`} type="number" min={0} max={10} defaultValue={value} />
    </label>
  );
}

function Rubric({ judge }: { judge: Judge }) {
  const [target, setTarget] = useState(judge.target ?? "answer");
  const [answering, setAnswering] = useState<Answering>(
    judge.labels ? "labels" : judge.scale ? "scale" : "verdict",
  );
  return (
    <>
      <label className="labelled whole">
        Rubric
        <textarea
          className="field rubric"
          name="spec.rubric"
          rows={5}
          required
          defaultValue={judge.rubric}
          placeholder="One question about the run, and what makes it fail"
        />
      </label>
      <label className="labelled">
        It judges
        <select
          className="field"
          name="spec.target"
          value={target}
          onChange={(e) => setTarget(e.target.value)}
        >
          {options(TARGETS)}
        </select>
      </label>
      <label className="labelled">
        It answers with
        <select
          className="field"
          name="spec.answering"
          value={answering}
          onChange={(event) => setAnswering(event.target.value as Answering)}
        >
          {options(ANSWERINGS)}
        </select>
      </label>
      {target === "step" && (
        <>
          <label className="labelled">
            The last step of the kind
            <select className="field" name="spec.step_kind" defaultValue={judge.step?.kind}>
              <option value="">Any</option>
              {Object.keys(KINDS).map((kind) => (
                <option key={kind}>{kind}</option>
              ))}
            </select>
          </label>
          <label className="labelled">
            With the name
            <input
              className="field"
              name="spec.step_name"
              defaultValue={judge.step?.name}
              placeholder="Any"
            />
          </label>
        </>
      )}
      {answering === "labels" && (
        <>
          <label className="labelled">
            Labels, one a line
            <textarea className="field" name="spec.labels" required defaultValue={judge.labels?.join("\n")} />
          </label>
          <label className="labelled">
            Those that pass
            <textarea
              className="field"
              name="spec.passing"
              defaultValue={judge.passing?.join("\n")}
              placeholder="With none, there is no verdict"
            />
          </label>
        </>
      )}
      {answering === "scale" && (
        <div className="row whole">
          <Point title="Lowest" name="min" value={judge.scale?.min ?? 1} />
          <Point title="Highest" name="max" value={judge.scale?.max ?? 5} />
          <Point title="Passes from" name="pass_at" value={judge.scale?.pass_at} />
        </div>
      )}
      <div className="row wrap whole choices">
        {target !== "trajectory" && (
          <label className="row">
            <input type="checkbox" name="spec.show_steps" defaultChecked={judge.show_steps ?? true} />
            Show it the steps
          </label>
        )}
        <label className="row">
          <input type="checkbox" name="spec.use_expected" defaultChecked={judge.use_expected} />
          Show it a case's expected answer (in experiments)
        </label>
      </div>
    </>
  );
}

export function JudgeFields({ spec }: { spec: Spec }) {
  const saved = spec as Judge;
  const [ready, setReady] = useState("");
  const rubrics = useQuery(scoreQueries.rubrics()).data ?? [];
  const offered = useQuery(judgeQueries.models()).data;
  const own = saved.model ? [{ provider: saved.provider, model: saved.model }] : [];
  const models = [...own, ...(offered ?? [])].map(({ provider, model }) => [
    JSON.stringify([provider, model]),
    provider && provider !== "default" ? `${model} (${provider})` : model,
  ]);
  return (
    <div className="form-fields">
      {offered?.length === 0 && (
        <div className="whole">
          <Notice tone="warn">
            This server has no model endpoint, so a judge cannot score yet. Its operator sets{" "}
            <code>BUTFOR_PROVIDER_URL</code> and <code>BUTFOR_PROVIDER_MODELS</code>.
          </Notice>
        </div>
      )}
      <label className="labelled">
        Start from
        <select className="field" value={ready} onChange={(event) => setReady(event.target.value)}>
          <option value="">{saved.rubric ? "Its present rubric" : "An empty rubric"}</option>
          {options(Object.fromEntries(rubrics.map(({ name }) => [name, label(name)])))}
        </select>
      </label>
      <label className="labelled">
        Model
        <select className="field" name="spec.model" disabled={!models.length}>
          {options(Object.fromEntries(models))}
        </select>
      </label>
      <Rubric key={ready} judge={rubrics.find(({ name }) => name === ready)?.spec ?? saved} />
      <label className="labelled">
        The most characters of a run that it is sent
        <input
          className="field"
          name="spec.max_characters"
          type="number"
          min={2000}
          defaultValue={saved.max_characters}
          placeholder="40000"
        />
      </label>
    </div>
  );
}
