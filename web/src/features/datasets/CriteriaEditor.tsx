import { useQuery } from "@tanstack/react-query";
import { Pencil, X } from "lucide-react";
import { type FormEvent, useState } from "react";
import { label } from "../../lib/format";
import { asText } from "../../lib/json";
import { Notice } from "../../ui/marks";
import { CheckFields } from "../scores/CheckFields";
import { type EvaluatorType, type Spec, scoreQueries } from "../scores/queries";
import { checkSpec } from "../scores/specs";

/** Only the server puts a criterion in words, so one that was just edited has none. */
export interface Criterion {
  spec: Spec;
  words?: string;
}

interface FormProps {
  type: EvaluatorType;
  spec: Spec;
  done: (spec?: Spec) => void;
}

function CriterionForm({ type, spec, done }: FormProps) {
  const [problem, setProblem] = useState("");
  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    try {
      done({
        ...checkSpec(type, new FormData(event.currentTarget)),
        ...(spec.name ? { name: spec.name } : {}),
      });
    } catch (error) {
      setProblem((error as Error).message);
    }
  }
  return (
    <form className="card-row card-head stack" aria-label={type.title} onSubmit={submit}>
      <p>
        <strong>{type.title}.</strong> <span className="muted">{type.summary}</span>
      </p>
      <CheckFields type={type} spec={spec} />
      {problem && <Notice tone="bad">{problem}</Notice>}
      <div className="row">
        <button type="submit" className="button">
          Keep this criterion
        </button>
        <button type="button" className="button" onClick={() => done()}>
          Discard the change
        </button>
      </div>
    </form>
  );
}

function outline({ type, ...fields }: Spec, title?: string): string {
  const stated = Object.entries(fields).map(
    ([name, value]) => `${name.replaceAll("_", " ")} ${asText(value)}`,
  );
  return [title ?? label(String(type)), stated.join(", ")].filter(Boolean).join(": ");
}

interface Props {
  criteria: Criterion[];
  onChange: (criteria: Criterion[]) => void;
  onOpen: (isOpen: boolean) => void;
}

export function CriteriaEditor({ criteria, onChange, onOpen }: Props) {
  const types = useQuery(scoreQueries.types()).data ?? [];
  const [open, setOpen] = useState<{ index: number; type: EvaluatorType }>();
  const typeCalled = (name: unknown) => types.find(({ type }) => type === name);

  function edit(index: number, type?: EvaluatorType) {
    setOpen(type && { index, type });
    onOpen(Boolean(type));
  }
  function form(index: number, type: EvaluatorType) {
    function done(spec?: Spec) {
      if (spec) onChange([...criteria.slice(0, index), { spec }, ...criteria.slice(index + 1)]);
      edit(index);
    }
    return <CriterionForm key={index} type={type} spec={criteria[index]?.spec ?? {}} done={done} />;
  }

  return (
    <fieldset className="stack criteria" aria-label="Criteria">
      <span className="muted small">Criteria</span>
      <div className="card">
        {criteria.map(({ spec, words }, index) => {
          const type = typeCalled(spec.type);
          if (open?.index === index) return form(index, open.type);
          return (
            <div key={index} className="card-row row">
              <span className="grow prose">{words ?? outline(spec, type?.title)}</span>
              <button
                type="button"
                className="icon-button"
                aria-label={`Edit criterion ${index + 1}`}
                disabled={!type || Boolean(open)}
                onClick={() => edit(index, type)}
              >
                <Pencil />
              </button>
              <button
                type="button"
                className="icon-button"
                aria-label={`Remove criterion ${index + 1}`}
                disabled={Boolean(open)}
                onClick={() => onChange(criteria.filter((_, other) => other !== index))}
              >
                <X />
              </button>
            </div>
          );
        })}
        {open?.index === criteria.length && form(open.index, open.type)}
        {!open && (
          <div className="card-row">
            <select
              className="field"
              aria-label="Add a criterion"
              value=""
              onChange={(event) => edit(criteria.length, typeCalled(event.target.value))}
            >
              <option value="">Add a criterion…</option>
              {types.map(({ type, title }) => (
                <option key={type} value={type}>
                  {title}
                </option>
              ))}
            </select>
          </div>
        )}
      </div>
    </fieldset>
  );
}
