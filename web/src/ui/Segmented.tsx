import type { ReactNode } from "react";
import type { Tone } from "./marks";

interface Props<Value> {
  label: string;
  options: { value: Value; label: ReactNode; tone?: Tone }[];
  value: Value | null;
  onChoose: (value: Value) => void;
}

export function Segmented<Value extends string>({ label, options, value, onChoose }: Props<Value>) {
  return (
    <fieldset className="segmented" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          data-tone={option.tone}
          aria-pressed={option.value === value}
          onClick={() => onChoose(option.value)}
        >
          {option.label}
        </button>
      ))}
    </fieldset>
  );
}
