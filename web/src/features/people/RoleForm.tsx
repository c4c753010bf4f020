import { type ReactNode, useState } from "react";
import { useChange } from "../../api/queries";
import { Field, onSubmit } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { ROLES } from "../access/roles";
import type { Member } from "./queries";

const FOR_PEOPLE = ["viewer", "evaluator", "developer", "auditor", "admin"];

export type Given = Pick<Member, "role" | "tenant" | "without">;

interface Props {
  label: string;
  action: string;
  given?: Given;
  /** The field that says whom this is about. */
  who: ReactNode;
  extra?: (role: Given["role"]) => ReactNode;
  send: (given: Given, form: FormData) => Promise<void>;
  onCancel?: () => void;
}

export function RoleForm({ label, action, given, who, extra, send, onCancel }: Props) {
  const [role, setRole] = useState(given?.role ?? "developer");
  const change = useChange((form: FormData) => {
    const without = form.getAll("without") as Given["without"];
    return send({ role, tenant: String(form.get("tenant")).trim() || null, without }, form);
  });
  const optional = new Set([...ROLES[role].optional, ...(role === given?.role ? given.without : [])]);
  return (
    <form
      className="card card-row stack"
      aria-label={label}
      onSubmit={onSubmit((_, form) => change.mutate(new FormData(form)))}
    >
      <div className="form-row">
        {who}
        <label className="labelled short">
          Role
          <select
            className="field"
            value={role}
            onChange={(event) => setRole(event.target.value as typeof role)}
          >
            {FOR_PEOPLE.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
        <Field
          label="Tenant"
          name="tenant"
          required={false}
          defaultValue={given?.tenant ?? ""}
          placeholder="All"
        />
        <button type="submit" className="button primary" disabled={change.isPending}>
          {action}
        </button>
        {onCancel && (
          <button type="button" className="button" onClick={onCancel}>
            Cancel
          </button>
        )}
      </div>
      <div className="row wrap small">
        <span className="muted grow">{ROLES[role].purpose}</span>
        {[...optional].map((right) => (
          <label key={right} className="row">
            <input
              type="checkbox"
              name="without"
              value={right}
              defaultChecked={given?.without.includes(right)}
            />
            Without {right}
          </label>
        ))}
      </div>
      {extra?.(role)}
      {change.error && <Notice tone="bad">{change.error.message}</Notice>}
    </form>
  );
}
