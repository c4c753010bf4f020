import { useMutation } from "@tanstack/react-query";
import { get, put } from "../../api/client";
import { useChange } from "../../api/queries";
import { plural } from "../../lib/format";
import { onSubmit } from "../../ui/fields";
import { Notice } from "../../ui/marks";
import type { Retention, RetentionPreview } from "./queries";
import { tally } from "./wording";

export const CLASSES = [
  ["content_days", "Content", "Prompts, tool arguments and results, error texts, log records and media."],
  [
    "traces_days",
    "Traces",
    "The spans around the evidence, such as model and tool calls. Their content goes with them.",
  ],
  [
    "evidence_days",
    "Evidence",
    "Actions with their arguments, decisions, observations, memory, guardrails and evaluations.",
  ],
  ["metrics_days", "Metrics", "Each run's duration, tokens, cost and outcome, with no user or business key."],
] as const;

type Periods = Record<string, number | null>;

export function PeriodsInForce({ setting }: { setting: Retention }) {
  const kept = (days: number | null) => (days === null ? "For good" : plural(days, "day"));
  return (
    <ul className="card" aria-label="Periods">
      {CLASSES.map(([name, title, holds]) => (
        <li key={name} className="card-row period">
          <strong>{title}</strong>
          <span className="muted">{holds}</span>
          {kept(name === "content_days" ? (setting.content_days ?? setting.traces_days) : setting[name])}
        </li>
      ))}
    </ul>
  );
}

export function PeriodsForm({ setting }: { setting: Retention }) {
  const preview = useMutation({
    mutationFn: (periods: Periods) =>
      get<RetentionPreview>("/retention/preview", periods, new AbortController().signal),
  });
  const save = useChange(async (periods: Periods) => {
    await put("/retention", periods);
    preview.reset();
  });
  const error = preview.error ?? save.error;
  const loss = preview.data && tally(preview.data.expires);

  const submit = onSubmit((values) => {
    const days = (name: string) => (values[name] === "" ? null : Number(values[name]));
    preview.mutate(Object.fromEntries(CLASSES.map(([name]) => [name, days(name)])));
  });

  return (
    <form className="card" aria-label="Periods" onSubmit={submit} onChange={() => preview.reset()}>
      {CLASSES.map(([name, title, holds]) => (
        <div key={name} className="card-row period">
          <strong>{title}</strong>
          <span className="muted">{holds}</span>
          <input
            className="field"
            type="number"
            name={name}
            aria-label={`Days to keep ${title.toLowerCase()}`}
            min={0}
            max={36500}
            step="any"
            placeholder={name === "content_days" && setting.traces_days !== null ? "As traces" : "For good"}
            defaultValue={setting[name] ?? ""}
          />
          <span className="faint">days</span>
        </div>
      ))}
      <div className="card-row row">
        <div className="grow">{error && <Notice tone="bad">{error.message}</Notice>}</div>
        <button type="submit" className="button" disabled={preview.isPending}>
          {preview.isPending ? "Counting…" : "Show what would go"}
        </button>
      </div>
      {preview.isSuccess && (
        <div className="card-row row" role="status">
          <p className="grow">
            This removes {preview.data.is_partial && "at least "}
            <strong>{loss}</strong> now.
            {preview.data.expires.held > 0 && ` Holds keep ${plural(preview.data.expires.held, "record")}.`}
          </p>
          <button
            type="button"
            className={loss === "nothing" ? "button primary" : "button removing"}
            disabled={save.isPending}
            onClick={() => save.mutate(preview.variables)}
          >
            {loss === "nothing" ? "Save" : "Save and remove"}
          </button>
        </div>
      )}
    </form>
  );
}
