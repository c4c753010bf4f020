import { type FormEvent, useState } from "react";
import { post } from "../../api/client";
import { useChange } from "../../api/queries";
import { Field } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { type ApiKey, type NewApiKey, projectPath } from "./queries";
import { ROLES } from "./roles";

const DAY_MS = 86_400_000;
const LIFETIMES = [
  ["", "Never"],
  ["1", "In a day"],
  ["30", "In 30 days"],
  ["90", "In 90 days"],
  ["365", "In a year"],
];

export function KeyForm({ project, onMade }: { project: string; onMade: (key: NewApiKey) => void }) {
  const [role, setRole] = useState<ApiKey["role"]>("ingest");
  const make = useChange(async (form: FormData) => {
    const text = (name: string) => String(form.get(name)).trim() || undefined;
    const days = Number(form.get("days"));
    const expiry = days ? new Date(Date.now() + days * DAY_MS).toISOString() : undefined;
    const grant = { role, name: text("name"), tenant: text("tenant"), without: form.getAll("without") };
    onMade(await post<NewApiKey>(`${projectPath(project)}/keys`, { ...grant, expires_at: expiry }));
  });

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = event.currentTarget;
    const clear = () => {
      form.reset();
      setRole("ingest");
    };
    make.mutate(new FormData(form), { onSuccess: clear });
  }

  return (
    <form className="card card-row key-form" aria-label="Make a key" onSubmit={submit}>
      <Field label="Name" name="name" required={false} maxLength={100} placeholder="Who or what uses it" />
      <label className="labelled">
        Role
        <select
          className="field"
          value={role}
          onChange={(event) => setRole(event.target.value as typeof role)}
        >
          {Object.keys(ROLES).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <Field label="Tenant" name="tenant" required={false} maxLength={512} placeholder="All" />
      <label className="labelled">
        Expires
        <select className="field" name="days">
          {LIFETIMES.map(([days, name]) => (
            <option key={days} value={days}>
              {name}
            </option>
          ))}
        </select>
      </label>
      <button type="submit" className="button primary" disabled={make.isPending}>
        Make key
      </button>
      <div className="row wrap small whole">
        <span className="muted grow">{ROLES[role].purpose}</span>
        {ROLES[role].optional.map((right) => (
          <label key={right} className="row withheld">
            <input type="checkbox" name="without" value={right} />
            Without {right}
          </label>
        ))}
      </div>
      {make.error && <Notice tone="bad">{make.error.message}</Notice>}
    </form>
  );
}
