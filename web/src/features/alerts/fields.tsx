import { type ComponentProps, useState } from "react";

type InputProps = Omit<ComponentProps<"input">, "value" | "onChange"> & { label: string };

const UNITS: [number, string][] = [
  [86_400, "days"],
  [3600, "hours"],
  [60, "minutes"],
  [1, "seconds"],
];

export function TextField({
  label,
  onChange,
  ...input
}: InputProps & { value: string; onChange: (text: string) => void }) {
  return (
    <label className="labelled">
      {label}
      <input className="field" onChange={({ target }) => onChange(target.value)} {...input} />
    </label>
  );
}

interface NumberProps extends InputProps {
  value: number;
  /** What a 1 in the field stands for, such as 0.01 for a percentage. */
  scale?: number;
  /** NaN while the field is empty. */
  onChange: (value: number) => void;
}

function rounded(value: number): number {
  return Number(value.toPrecision(12));
}

export function NumberField({ value, scale = 1, onChange, ...input }: NumberProps) {
  const [text, setText] = useState(Number.isNaN(value) ? "" : String(rounded(value / scale)));
  function change(next: string) {
    setText(next);
    onChange(rounded(Number.parseFloat(next) * scale));
  }
  return <TextField type="number" step="any" required value={text} onChange={change} {...input} />;
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: [Value, string][];
  disabled?: boolean;
  onChange: (value: Value) => void;
}

export function Choice<Value extends string>({
  label,
  value,
  options,
  disabled,
  onChange,
}: ChoiceProps<Value>) {
  return (
    <label className="labelled">
      {label}
      <select
        className="field"
        aria-label={label}
        value={value}
        disabled={disabled}
        onChange={({ target }) => onChange(target.value as Value)}
      >
        {options.map(([one, name]) => (
          <option key={one} value={one}>
            {name}
          </option>
        ))}
      </select>
    </label>
  );
}

interface TimeProps {
  label: string;
  seconds: number;
  onChange: (seconds: number) => void;
}

export function TimeField({ label, seconds, onChange }: TimeProps) {
  const [[text, unit], setGiven] = useState((): [string, number] => {
    const [length = 60] = UNITS.find(([length]) => seconds && seconds % length === 0) ?? [];
    return [String(seconds / length), length];
  });
  function change(nextText: string, nextUnit: number) {
    setGiven([nextText, nextUnit]);
    onChange(Math.round(Number.parseFloat(nextText) * nextUnit));
  }
  return (
    <div className="labelled">
      <span aria-hidden>{label}</span>
      <div className="row">
        <input
          className="field"
          type="number"
          min={0}
          step="any"
          required
          aria-label={label}
          value={text}
          onChange={({ target }) => change(target.value, unit)}
        />
        <select
          className="field"
          aria-label={`${label}: unit`}
          value={unit}
          onChange={({ target }) => change(text, Number(target.value))}
        >
          {UNITS.map(([length, name]) => (
            <option key={length} value={length}>
              {name}
            </option>
          ))}
        </select>
      </div>
    </div>
  );
}
