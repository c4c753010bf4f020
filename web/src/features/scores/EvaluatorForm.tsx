import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate } from "@tanstack/react-router";
import { type FormEvent, useRef, useState } from "react";
import { put } from "../../api/client";
import { useChange } from "../../api/queries";
import { isContainer } from "../../lib/json";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { CheckFields } from "./CheckFields";
import { JudgeFields } from "./JudgeFields";
import { type Evaluator, type EvaluatorType, evaluatorPath, type Spec, scoreQueries } from "./queries";
import { checkSpec, judgeSpec, readJson } from "./specs";
import { TryOnRun } from "./TryOnRun";

const VIEWS = [
  { value: "form", label: "Form" },
  { value: "json", label: "JSON" },
];
const JUDGE_SUMMARY = "A model reads the run and answers by your rubric. Its reasoning is an opinion.";

interface Props {
  types: EvaluatorType[];
  from?: Evaluator;
  asJudge?: boolean;
}

export function EvaluatorForm({ types, from, asJudge }: Props) {
  const form = useRef<HTMLFormElement>(null);
  const navigate = useNavigate();
  const taken = useQuery(scoreQueries.evaluators(true)).data ?? [];
  const [spec, setSpec] = useState<Spec>(from?.spec ?? { type: asJudge ? "judge" : "allowed_tools" });
  const [view, setView] = useState("form");
  const [mistake, setMistake] = useState<string>();
  const type = types.find((one) => one.type === spec.type && one.type !== "judge");
  const entered = () => new FormData(form.current as HTMLFormElement);

  function enteredSpec(): Spec {
    if (view === "form") return type ? checkSpec(type, entered()) : judgeSpec(entered());
    const typed = readJson(String(entered().get("json")), "The spec") as Spec;
    if (!isContainer(typed) || !["judge", ...types.map((one) => one.type)].includes(String(typed.type)))
      throw new Error("The spec must be an object whose “type” is one that the form offers.");
    return typed;
  }

  function switchTo(next: string) {
    try {
      setSpec(enteredSpec());
      setView(next);
      setMistake(undefined);
    } catch (error) {
      setMistake((error as Error).message);
    }
  }

  const save = useChange(async (name: string) => {
    if (!from && taken.some((one) => one.name === name))
      throw new Error(`There is already an evaluator called “${name}”. Open it to make a new version.`);
    if (!/^[^./][^/]*$/.test(name))
      throw new Error("A name starts with a letter or digit, and has no slash.");
    await put(evaluatorPath(name), { spec: enteredSpec(), description: entered().get("description") });
  });

  function submit(event: FormEvent) {
    event.preventDefault();
    setMistake(undefined);
    const name = from?.name ?? String(entered().get("name")).trim();
    save.mutate(name, { onSuccess: () => navigate({ to: "/evaluation/evaluators", search: { name } }) });
  }

  return (
    <form ref={form} className="card evaluator-form" aria-label="Evaluator" onSubmit={submit}>
      <div className="card-row form-fields">
        <label className="labelled">
          Name
          <input
            className="field"
            name="name"
            required
            maxLength={100}
            defaultValue={from?.name}
            disabled={!!from}
          />
        </label>
        <label className="labelled">
          Description
          <input
            className="field"
            name="description"
            maxLength={2000}
            defaultValue={from?.description ?? ""}
          />
        </label>
      </div>
      <div className="card-row stack">
        <div className="row wrap">
          {view === "form" && (
            <select
              className="field"
              aria-label="Type"
              value={String(spec.type)}
              onChange={(event) => setSpec({ type: event.target.value })}
            >
              <optgroup label="Checks, which need no model">
                {types
                  .filter((one) => one.type !== "judge")
                  .map((one) => (
                    <option key={one.type} value={one.type}>
                      {one.title}
                    </option>
                  ))}
              </optgroup>
              <optgroup label="By a model">
                <option value="judge">Model judge</option>
              </optgroup>
            </select>
          )}
          <span className="push">
            <Segmented label="Edit as" options={VIEWS} value={view} onChoose={switchTo} />
          </span>
        </div>
        {view === "json" ? (
          <textarea
            className="field mono"
            name="json"
            aria-label="Spec"
            rows={8}
            spellCheck={false}
            defaultValue={JSON.stringify(spec, null, 2)}
          />
        ) : (
          <>
            <p className="muted">{type?.summary ?? JUDGE_SUMMARY}</p>
            {type ? <CheckFields key={type.type} type={type} spec={spec} /> : <JudgeFields spec={spec} />}
          </>
        )}
      </div>
      <TryOnRun key={String(spec.type)} spec={enteredSpec} />
      <div className="card-row card-head stack">
        {(mistake || save.error) && <Notice tone="bad">{mistake ?? save.error?.message}</Notice>}
        <div className="row wrap">
          <button type="submit" className="button primary" disabled={save.isPending}>
            Save
          </button>
          <Link to="/evaluation/evaluators" search={{ name: from?.name }} className="button">
            Cancel
          </Link>
          {from && (
            <span className="faint small">
              A changed spec becomes version {from.latest_version + 1}. Scores keep the version that gave
              them.
            </span>
          )}
        </div>
      </div>
    </form>
  );
}
