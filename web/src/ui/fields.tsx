import type { ComponentProps, FormEvent } from "react";

type InputProps = ComponentProps<"input"> & { label: string };

/** For a form that is read when it is sent. */
export function Field({ label, ...input }: InputProps) {
  return (
    <label className="labelled">
      {label}
      <input className="field" required {...input} />
    </label>
  );
}

export function onSubmit(send: (values: Record<string, unknown>, form: HTMLFormElement) => void) {
  return (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    send(Object.fromEntries(new FormData(event.currentTarget)), event.currentTarget);
  };
}

type TextProps = Omit<InputProps, "value" | "onChange"> & { value: string; onChange: (text: string) => void };

export function TextField({ onChange, ...input }: TextProps) {
  return <Field required={false} onChange={({ target }) => onChange(target.value)} {...input} />;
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
