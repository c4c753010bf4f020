import { useState } from "react";
import { inWholeUnits, UNIT_SECONDS, type Unit } from "../lib/period";

interface Props {
  label: string;
  seconds: number;
  /** The fewest seconds that it takes. No shorter unit is offered. */
  least?: number;
  /** NaN while the field is empty. */
  onChange: (seconds: number) => void;
}

/** A number and its unit, for a place that shows the label itself. */
export function DurationInput({ label, seconds, least = 0, onChange }: Props) {
  const [[text, unit], setGiven] = useState<[number | string, Unit]>(inWholeUnits(seconds));
  function change(nextText: number | string, nextUnit: Unit) {
    setGiven([nextText, nextUnit]);
    onChange(Math.round(Number.parseFloat(String(nextText)) * UNIT_SECONDS[nextUnit]));
  }
  const units = Object.entries(UNIT_SECONDS).filter(([name, length]) => length >= least || name === unit);
  return (
    <span className="row">
      <input
        className="field grow"
        type="number"
        min={least / UNIT_SECONDS[unit]}
        step="any"
        required
        aria-label={label}
        value={text}
        onChange={({ target }) => change(target.value, unit)}
      />
      <select
        className="field grow"
        aria-label={`${label}: unit`}
        value={unit}
        onChange={({ target }) => change(text, target.value as Unit)}
      >
        {units.map(([name]) => (
          <option key={name} value={name}>
            {name}s
          </option>
        ))}
      </select>
    </span>
  );
}

export function DurationField(props: Props) {
  return (
    <div className="labelled">
      <span aria-hidden>{props.label}</span>
      <DurationInput {...props} />
    </div>
  );
}
