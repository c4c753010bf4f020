import { type ComponentProps, useState } from "react";
import { TextField } from "../../ui/fields";

interface NumberProps extends Omit<ComponentProps<"input">, "value" | "onChange"> {
  label: string;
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
