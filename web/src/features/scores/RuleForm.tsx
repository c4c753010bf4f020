import { useQuery } from "@tanstack/react-query";
import { type FormEvent, useId, useState } from "react";
import { get, patch, post } from "../../api/client";
import { useChange } from "../../api/queries";
import type { Reply } from "../../api/types";
import { count, plural } from "../../lib/format";
import { type TimeRange, timeBounds } from "../../lib/timeRange";
import { Notice } from "../../ui/marks";
import { Segmented } from "../../ui/Segmented";
import { filterMistake } from "../filter/FilterBar";
import { FilterInput } from "../filter/FilterInput";
import { RangePicker } from "../filter/RangePicker";
import type { Evaluator, Rule } from "./queries";

const KINDS: { value: Rule["kind"]; label: string }[] = [
  { value: "live", label: "Live traffic" },
  { value: "history", label: "History" },
];

interface Props {
  evaluators: Evaluator[];
  /** A live rule to change. */
  rule?: Rule;
  suggested?: string;
  onDone: () => void;
}

function nameIn(reference: string): string {
  return reference.split("@")[0] ?? "";
}

export function RuleForm({ evaluators, rule, suggested, onDone }: Props) {
  // The form is not around everything, since the time range has one of its own.
  const formId = useId();
  const offered = evaluators.filter(({ name }) => name === suggested).map(({ name }) => name);
  const [chosen, setChosen] = useState(rule?.evaluators ?? offered);
  const [kind, setKind] = useState<Rule["kind"]>("live");
  const [filter, setFilter] = useState(rule?.filter ?? "");
  const [percent, setPercent] = useState(String(Number(((rule?.rate ?? 1) * 100).toPrecision(10))));
  const [time, setTime] = useState<TimeRange>({ range: "7d" });
  const range = kind === "live" ? { range: "24h" } : time;
  const matching = useQuery({
    queryKey: ["/runs/overview", "for a rule", filter, range],
    queryFn: ({ signal }) =>
      get<Reply<"/runs/overview">>("/runs/overview", { filter, ...timeBounds(range) }, signal),
  });
  const rate = Number(percent) / 100;
  const isChosen = (name: string) => chosen.some((one) => nameIn(one) === name);
  const judges = evaluators.filter(({ name, type }) => type === "judge" && isChosen(name)).length;
  const save = useChange(async (name: string) => {
    if (!chosen.length) throw new Error("Choose at least one evaluator.");
    const body = { name, evaluators: chosen, filter, rate };
    if (rule) await patch(`/evaluation-rules/${rule.id}`, body);
    else await post("/evaluation-rules", { ...body, kind, ...(kind === "history" && timeBounds(time)) });
  });

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    save.mutate(String(new FormData(event.currentTarget).get("name")), { onSuccess: onDone });
  }

  function estimate(runs: number): string {
    const when = kind === "live" ? " in the last 24 hours" : "";
    const sample = rate > 0 && rate < 1 ? ` The rate takes about ${count(Math.round(runs * rate))}.` : "";
    const calls = judges ? ` Each takes ${plural(judges, "call")} to a model.` : "";
    return `${plural(runs, "run")} matched${when}.${sample}${calls}`;
  }

  return (
    <div className="card rule-form">
      <fieldset className="card-row row wrap choices" aria-label="Evaluators">
        <span className="muted">Evaluators</span>
        {evaluators.map(({ name }) => (
          <label key={name} className="row">
            <input
              type="checkbox"
              checked={isChosen(name)}
              onChange={({ target }) =>
                setChosen(target.checked ? [...chosen, name] : chosen.filter((one) => nameIn(one) !== name))
              }
            />
            {chosen.find((one) => nameIn(one) === name) ?? name}
          </label>
        ))}
      </fieldset>
      <div className="card-row stack">
        {!rule && (
          <div className="row wrap">
            <Segmented label="Runs" options={KINDS} value={kind} onChoose={setKind} />
            {kind === "history" ? (
              <RangePicker time={time} onChoose={setTime} />
            ) : (
              <span className="muted">Each run from now on, once its task has settled</span>
            )}
          </div>
        )}
        {/* biome-ignore lint/a11y/noStaticElementInteractions: a filter that was typed counts without Enter */}
        <div onBlur={({ target }) => target instanceof HTMLInputElement && setFilter(target.value.trim())}>
          <FilterInput
            label="Filter"
            example="All runs, or for example: environment = production and tool = refund"
            filter={filter}
            error={filterMistake(matching.error)}
            onApply={setFilter}
          />
        </div>
        <form id={formId} className="form-fields" aria-label="Rule" onSubmit={submit}>
          <label className="labelled">
            Rate, in percent of the runs that match
            <input
              className="field"
              type="number"
              min={0.001}
              max={100}
              step="any"
              required
              value={percent}
              onChange={(event) => setPercent(event.target.value)}
            />
          </label>
          <label className="labelled">
            Name
            <input
              className="field"
              name="name"
              maxLength={200}
              defaultValue={rule?.name}
              placeholder={chosen.map(nameIn).join(", ")}
            />
          </label>
        </form>
      </div>
      <div className="card-row card-head stack">
        {save.error && <Notice tone="bad">{save.error.message}</Notice>}
        <div className="row wrap">
          <button type="submit" form={formId} className="button primary" disabled={save.isPending}>
            {rule ? "Save" : "Start"}
          </button>
          <button type="button" className="button" onClick={onDone}>
            Cancel
          </button>
          <span className="muted">{matching.data && estimate(matching.data.runs)}</span>
        </div>
      </div>
    </div>
  );
}
