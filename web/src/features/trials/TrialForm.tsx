import { useQuery } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import { type FormEvent, useId, useState } from "react";
import { get } from "../../api/client";
import { type Selection, toParameters } from "../../api/queries";
import type { Overview } from "../../api/types";
import { label, plural } from "../../lib/format";
import type { TimeRange } from "../../lib/timeRange";
import { Notice } from "../../ui/marks";
import { filterMistake } from "../filter/FilterBar";
import { FilterInput } from "../filter/FilterInput";
import { RangePicker } from "../filter/RangePicker";
import { CheckFields } from "../scores/CheckFields";
import type { Spec, SpecField } from "../scores/queries";
import { checkSpec } from "../scores/specs";
import type { GuardrailType, GuardrailTypes } from "./queries";

const FIRST_TYPE = "untrusted_target";

interface Props {
  all: GuardrailTypes;
  spec?: Spec;
  selection: Selection;
  onTry: (spec: Spec, selection: Selection) => void;
}

/** Its own fields, and the settings that make a difference to a trial or to its snippet. */
function fieldsOf(type: GuardrailType, settings: SpecField[]): SpecField[] {
  const offered = settings.filter(({ name }) => ["only", "on_fail", "on_error"].includes(name)).reverse();
  const suited = offered.map((field) => ({
    ...field,
    default: field.name === "on_error" ? "closed" : field.default,
    choices: field.choices.filter((choice) => choice !== "filter" || type.can_filter),
  }));
  return [...type.fields, ...suited];
}

function Targets({ type, spec }: { type: GuardrailType; spec: Spec }) {
  const chosen = [spec.targets ?? type.example.targets ?? type.default_targets].flat();
  return (
    <fieldset className="row wrap choices" aria-label="What it examines">
      <span className="muted">Examines</span>
      {type.possible_targets.map((target) => (
        <label key={target} className="row">
          <input type="checkbox" name="targets" value={target} defaultChecked={chosen.includes(target)} />
          {label(target)}
        </label>
      ))}
    </fieldset>
  );
}

export function TrialForm({ all: { items: types, settings }, spec, selection, onTry }: Props) {
  // The form is not around everything, since the time range has one of its own.
  const formId = useId();
  const [name, setName] = useState(String(spec?.type ?? FIRST_TYPE));
  const [filter, setFilter] = useState(selection.filter ?? "");
  const [time, setTime] = useState<TimeRange>(selection);
  const [mistake, setMistake] = useState("");
  const runs = { range: time.range, since: time.since, until: time.until, filter: filter || undefined };
  const matching = useQuery({
    queryKey: ["/runs/overview", "for a trial", runs],
    queryFn: ({ signal }) => get<Overview>("/runs/overview", toParameters(runs), signal),
  });
  const type = types.find((one) => one.type === name) ?? types[0];
  if (!type) return null;
  const withSettings = { ...type, fields: fieldsOf(type, settings) };
  const given = spec?.type === type.type ? spec : {};
  const hasChoice = type.possible_targets.length > type.default_targets.length;

  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    try {
      const targets = hasChoice && { targets: form.getAll("targets") };
      onTry({ ...checkSpec(withSettings, form), ...targets }, runs);
      setMistake("");
    } catch (error) {
      setMistake((error as Error).message);
    }
  };

  return (
    <div className="card rule-form evaluator-form">
      <div className="card-row row wrap">
        <select
          className="field trial-type"
          aria-label="Guardrail"
          value={type.type}
          onChange={({ target }) => setName(target.value)}
        >
          {types.map((one) => (
            <option key={one.type} value={one.type}>
              {one.title}
            </option>
          ))}
        </select>
        <span className="muted">{type.summary}</span>
      </div>
      <form
        key={type.type}
        id={formId}
        className="card-row stack"
        aria-label="Guardrail's fields"
        onSubmit={submit}
      >
        {hasChoice && <Targets type={type} spec={given} />}
        <CheckFields type={withSettings} spec={given} />
      </form>
      <div className="card-row row">
        {/* biome-ignore lint/a11y/noStaticElementInteractions: a filter that was typed counts without Enter */}
        <div
          className="grow"
          onBlur={({ target }) => target instanceof HTMLInputElement && setFilter(target.value.trim())}
        >
          <FilterInput
            label="Filter"
            example="All runs, or for example: workflow = refunds"
            filter={filter}
            error={filterMistake(matching.error)}
            onApply={setFilter}
          />
        </div>
        <RangePicker time={time} onChoose={setTime} />
      </div>
      <div className="card-row card-head stack">
        {mistake && <Notice tone="bad">{mistake}</Notice>}
        <div className="row wrap">
          <button type="submit" form={formId} className="button primary">
            <FlaskConical /> Try it
          </button>
          <span className="muted">
            {matching.data &&
              `${plural(matching.data.runs, "run")} to go through. The runs of one task count as one.`}
          </span>
        </div>
      </div>
    </div>
  );
}
