import "./editor.css";

interface Props {
  names: string[];
  values: Record<string, string>;
  onChange: (values: Record<string, string>) => void;
}

export function VariableFields({ names, values, onChange }: Props) {
  return (
    <div className="stack">
      {names.map((name) => (
        <label key={name} className="labelled">
          <code className="truncate">{name}</code>
          <textarea
            className="field template-text"
            aria-label={`Value of ${name}`}
            value={Object.hasOwn(values, name) ? values[name] : ""}
            onChange={(event) => onChange({ ...values, [name]: event.target.value })}
          />
        </label>
      ))}
    </div>
  );
}
