import { Plus } from "lucide-react";
import { useState } from "react";
import { patch, post } from "../../api/client";
import { useChange } from "../../api/queries";
import { UNIT_SECONDS } from "../../lib/period";
import { DurationField } from "../../ui/DurationField";
import { Choice, Field, onSubmit } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import { filterMistake } from "../filter/FilterBar";
import { FilterInput } from "../filter/FilterInput";
import { type Backend, backendPath, CONTENT } from "./queries";

const ABOUT_CONTENT: Record<Backend["content"], string> = {
  stored: "Prompts, replies, arguments, results and files go as they are stored.",
  masked:
    "Email addresses, phone numbers and the like are masked, and files stay here. Names in free text go.",
  none: "Only the shape of a run goes: span names, times, statuses, ids, models and usage.",
};

function HeaderFields({ names }: { names: string[] }) {
  const [rows, setRows] = useState(names);
  return (
    <>
      {rows.map((name, place) => (
        <div key={place} className="form-fields whole">
          <Field
            label="Header"
            name="header"
            required={false}
            defaultValue={name}
            placeholder="authorization"
          />
          <Field
            label="Its value"
            name="value"
            type="password"
            required={false}
            autoComplete="new-password"
          />
        </div>
      ))}
      <div className="row whole">
        <button type="button" className="button" onClick={() => setRows([...rows, ""])}>
          <Plus /> Header
        </button>
        <span className="faint small">A value is never shown again. A header without one is not sent.</span>
      </div>
    </>
  );
}

function headersOf(form: FormData): Record<string, unknown> {
  const values = form.getAll("value");
  const pairs = form.getAll("header").map((name, place) => [name, values[place]]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

export function BackendForm({ backend, onDone }: { backend?: Backend; onDone: () => void }) {
  const [filter, setFilter] = useState(backend?.filter ?? "");
  const [content, setContent] = useState(backend?.content ?? "stored");
  const [start, setStart] = useState(backend ? "" : "now");
  const [downSeconds, setDownSeconds] = useState(
    Math.round((backend?.max_backlog_hours ?? 72) * UNIT_SECONDS.hour),
  );
  const [keepsHeaders, setKeepsHeaders] = useState(Boolean(backend?.header_names.length));

  const save = useChange(async (form: FormData) => {
    const settings = {
      url: form.get("url"),
      protocol: form.get("protocol"),
      headers: keepsHeaders ? undefined : headersOf(form),
      filter,
      content,
      logs: form.has("logs"),
      max_backlog_spans: Number(form.get("max_backlog_spans")),
      max_backlog_hours: downSeconds / UNIT_SECONDS.hour,
      since: start === "past" ? new Date(String(form.get("since"))).toISOString() : start || undefined,
    };
    await (backend
      ? patch(backendPath(backend), settings)
      : post("/forwarding", { name: form.get("name"), ...settings }));
  });
  const mistake = filterMistake(save.error);

  return (
    <form
      className="card backend-form"
      aria-label={backend ? `Edit ${backend.name}` : "Add a backend"}
      onSubmit={onSubmit((_, form) => save.mutate(new FormData(form), { onSuccess: onDone }))}
    >
      <div className="card-row form-fields">
        <Field
          label="Name"
          name="name"
          maxLength={64}
          placeholder="collector"
          defaultValue={backend?.name}
          disabled={Boolean(backend)}
          autoFocus={!backend}
        />
        <label className="labelled">
          Protocol
          <select className="field" name="protocol" defaultValue={backend?.protocol}>
            <option value="http">OTLP over HTTP</option>
            <option value="grpc">OTLP over gRPC</option>
          </select>
        </label>
        <div className="whole">
          <Field
            label="Address"
            name="url"
            type="url"
            placeholder="https://otlp.example.com"
            defaultValue={backend?.url}
            autoFocus={Boolean(backend)}
          />
        </div>
        {keepsHeaders ? (
          <div className="row whole">
            <span className="muted truncate">Headers: {backend?.header_names.join(", ")}</span>
            <button type="button" className="button" onClick={() => setKeepsHeaders(false)}>
              Replace them
            </button>
          </div>
        ) : (
          <HeaderFields names={backend?.header_names.length ? backend.header_names : ["authorization"]} />
        )}
      </div>
      <div className="card-row form-fields">
        <div className="labelled whole">
          Runs
          <FilterInput
            label="Runs"
            example="All, or for example: status = error or cause != none"
            filter={filter}
            error={mistake}
            appliesOnBlur
            onApply={setFilter}
          />
          <span className="faint small">
            {filter ? "A run goes whole, once it has settled and matches." : "Every span goes as it arrives."}
          </span>
        </div>
        <Choice
          label="Content"
          value={content}
          options={Object.entries(CONTENT) as [Backend["content"], string][]}
          onChange={setContent}
        />
        <label className="row backend-logs">
          <input type="checkbox" name="logs" defaultChecked={backend?.logs ?? true} /> Log records too
        </label>
        <span className="faint small whole">{ABOUT_CONTENT[content]}</span>
      </div>
      <div className="card-row form-fields">
        <Field
          label="Most spans that may wait"
          name="max_backlog_spans"
          type="number"
          min={1}
          defaultValue={backend?.max_backlog_spans ?? 5_000_000}
        />
        <DurationField
          label="Longest that it may be down or paused"
          seconds={downSeconds}
          onChange={setDownSeconds}
        />
        <span className="faint small whole">Beyond either, the oldest spans are skipped and counted.</span>
        <label className="labelled">
          Start
          <select className="field" value={start} onChange={({ target }) => setStart(target.value)}>
            {backend && <option value="">Where it has got to</option>}
            <option value="now">{backend ? "Now, and skip the backlog" : "Now"}</option>
            <option value="past">In the past</option>
          </select>
        </label>
        {start === "past" && <Field label="With what arrived since" name="since" type="datetime-local" />}
      </div>
      <div className="card-row card-head stack">
        {save.error && !mistake && <Notice tone="bad">{save.error.message}</Notice>}
        <div className="row">
          <button type="submit" className="button primary" disabled={save.isPending}>
            {backend ? "Save" : "Add"}
          </button>
          <button type="button" className="button" onClick={onDone}>
            Cancel
          </button>
        </div>
      </div>
    </form>
  );
}
