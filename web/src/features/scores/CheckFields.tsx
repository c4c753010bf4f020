import { useId } from "react";
import { label } from "../../lib/format";
import type { EvaluatorType, Spec, SpecField } from "./queries";
import { fieldTitle, shown } from "./specs";

const HOW: Partial<Record<SpecField["kind"], string>> = { texts: "one a line", json: "JSON" };

interface Props {
  field: SpecField;
  value: unknown;
  example: unknown;
}

function Field({ field, value, example }: Props) {
  const id = useId();
  const { kind, required, choices } = field;
  const common = { id, name: `spec.${field.name}`, "aria-describedby": `${id}-help` };
  const typed = {
    ...common,
    className: kind === "text" || kind === "texts" ? "field" : "field mono",
    defaultValue: shown(field, value),
    placeholder: shown(field, field.default ?? example),
    spellCheck: false,
  };
  const notes = [HOW[kind], !required && kind !== "boolean" && kind !== "choice" && "optional"].filter(
    Boolean,
  );
  const title = (
    <label htmlFor={id}>
      {fieldTitle(field.name)} {notes.length > 0 && <span className="faint">({notes.join(", ")})</span>}
    </label>
  );
  return (
    <div className="labelled">
      {kind === "boolean" ? (
        <div className="row">
          <input {...common} type="checkbox" defaultChecked={Boolean(value ?? field.default)} /> {title}
        </div>
      ) : (
        title
      )}
      {kind === "choice" && (
        <select {...common} className="field" defaultValue={shown(field, value ?? field.default)}>
          {field.default == null && <option value="">{required ? "Choose" : "Any"}</option>}
          {choices.map((choice) => (
            <option key={choice} value={choice}>
              {label(choice)}
            </option>
          ))}
        </select>
      )}
      {(kind === "texts" || kind === "json") && <textarea {...typed} rows={2} />}
      {(kind === "number" || kind === "integer") && (
        <input {...typed} type="number" step={kind === "number" ? "any" : 1} required={required} />
      )}
      {(kind === "text" || kind === "pattern" || kind === "path") && <input {...typed} required={required} />}
      <span id={`${id}-help`} className="faint">
        {field.help}
      </span>
    </div>
  );
}

export function CheckFields({ type, spec }: { type: Pick<EvaluatorType, "fields" | "example">; spec: Spec }) {
  return (
    <div className="form-fields">
      {type.fields.map((field) => (
        <Field key={field.name} field={field} value={spec[field.name]} example={type.example[field.name]} />
      ))}
    </div>
  );
}
