import type { ComponentProps, ReactNode } from "react";
import { TextField } from "../../ui/fields";
import type { Vocabulary } from "./vocabulary";

interface ChoicesProps<Value extends string> {
  legend: string;
  type: "radio" | "checkbox";
  vocabulary: Vocabulary<Value>;
  chosen: Value[];
  onChange: (chosen: Value[]) => void;
}

export function Choices<Value extends string>(props: ChoicesProps<Value>) {
  const { legend, type, vocabulary, chosen, onChange } = props;
  function toggle(value: Value, on: boolean) {
    const others = type === "radio" ? [] : chosen.filter((one) => one !== value);
    onChange(on ? [...others, value] : others);
  }
  return (
    <fieldset className="drill-question">
      <legend>{legend}</legend>
      <div className="drill-choices">
        {(Object.keys(vocabulary) as Value[]).map((value) => (
          <label key={value}>
            <input
              type={type}
              name={legend}
              checked={chosen.includes(value)}
              onChange={(event) => toggle(value, event.target.checked)}
            />
            <span>
              {vocabulary[value][0]} <span className="faint small">{vocabulary[value][1]}</span>
            </span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

type QuestionProps = Omit<ComponentProps<"input">, "onChange"> & {
  label: string;
  hint?: ReactNode;
  onChange: (text: string) => void;
};

export function Question({ label, hint, onChange, ...input }: QuestionProps) {
  return (
    <label className="drill-question">
      <span>{label}</span>
      <input
        className="field"
        maxLength={200}
        {...input}
        onChange={(event) => onChange(event.target.value)}
      />
      {hint && <span className="faint small">{hint}</span>}
    </label>
  );
}

export const DEFAULT_MINUTES = "10";

export function TargetField(props: { value: string; onChange: (minutes: string) => void }) {
  return (
    <TextField
      label="Target, minutes"
      className="field drill-target"
      type="number"
      min={1}
      max={1440}
      required
      {...props}
    />
  );
}
