import { useMutation } from "@tanstack/react-query";
import { type FormEvent, useState } from "react";
import { post, put } from "../../api/client";
import { useChange } from "../../api/queries";
import { DurationInput } from "../../ui/DurationField";
import { Notice } from "../../ui/marks";
import { PreviewResult } from "./PreviewResult";
import type { Policy, Preview } from "./queries";
import { type RuleDraft, RuleRows } from "./RuleRows";

const SETTINGS = [
  {
    name: "percent",
    title: "Ordinary tasks",
    meaning: "The share that is kept of the tasks that only read and went well.",
    unit: "%",
    limits: { min: 0, max: 100, step: "any" },
  },
  {
    name: "goodRuns",
    title: "Good runs",
    meaning: "Kept of each workflow, release and day, for explanations to compare with.",
    unit: "runs",
    limits: { min: 3, max: 100_000, step: 1 },
  },
] as const;

type Draft = Record<(typeof SETTINGS)[number]["name"], string> & {
  grace_seconds: number;
  rules: RuleDraft[];
};

function rounded(value: number): number {
  return Number(value.toPrecision(10));
}

function draftOf({ rate, grace_seconds, good_runs, rules }: Policy): Draft {
  return {
    percent: String(rounded(rate * 100)),
    grace_seconds,
    goodRuns: String(good_runs),
    rules: rules.map(({ rate, ...rule }, key) => ({ ...rule, key, percent: String(rounded(rate * 100)) })),
  };
}

function choicesOf({ percent, goodRuns, rules }: Draft) {
  const rate = (given: string) => rounded(Number(given) / 100);
  return {
    rate: rate(percent),
    good_runs: Number(goodRuns),
    rules: rules.map(({ name, filter, percent }) => ({ name, filter, rate: rate(percent) })),
  };
}

export function PolicyForm({ policy }: { policy: Policy }) {
  const [draft, setDraft] = useState(draftOf(policy));
  const [includeStored, setIncludeStored] = useState(false);
  const preview = useMutation({ mutationFn: () => post<Preview>("/sampling/preview", choicesOf(draft)) });
  const save = useChange((body: Policy & { include_stored?: boolean }) => put("/sampling", body));
  const error = preview.error ?? save.error;

  function change(changed: Partial<Draft>) {
    setDraft({ ...draft, ...changed });
    preview.reset();
    save.reset();
  }

  function submit(event: FormEvent) {
    event.preventDefault();
    preview.mutate();
  }

  return (
    <form className="card" aria-label="Policy" onSubmit={submit}>
      {SETTINGS.map(({ name, title, meaning, unit, limits }) => (
        <label key={name} className="card-row sampling-setting">
          <strong>{title}</strong>
          <span className="muted">{meaning}</span>
          <span className="sampling-number">
            <input
              className="field"
              type="number"
              aria-label={`${title}, in ${unit}`}
              required
              {...limits}
              value={draft[name]}
              onChange={({ target }) => change({ [name]: target.value })}
            />
            <span className="faint">{unit}</span>
          </span>
        </label>
      ))}
      <div className="card-row sampling-setting">
        <strong>Grace period</strong>
        <span className="muted">
          From a task's last span until it is decided. Feedback that comes later cannot save it.
        </span>
        <span className="sampling-period">
          <DurationInput
            label="Grace period"
            seconds={draft.grace_seconds}
            least={1}
            onChange={(grace_seconds) => change({ grace_seconds })}
          />
        </span>
      </div>
      <RuleRows rules={draft.rules} onChange={(rules) => change({ rules })} />
      <div className="card-row row">
        <div className="grow">
          {error ? (
            <Notice tone="bad">{error.message}</Notice>
          ) : (
            !preview.isSuccess && (
              <span className="muted">Nothing changes until you have seen the preview.</span>
            )
          )}
        </div>
        {policy.enabled && (
          <button type="button" className="button" onClick={() => save.mutate({ ...policy, enabled: false })}>
            Turn off
          </button>
        )}
        <button type="submit" className="button primary" disabled={preview.isPending}>
          {preview.isPending ? "Deciding…" : "Preview"}
        </button>
      </div>
      {preview.isSuccess && (
        <>
          <PreviewResult preview={preview.data} />
          <div className="card-row row">
            <div className="grow stack">
              <label className="row">
                <input
                  type="checkbox"
                  checked={includeStored}
                  onChange={({ target }) => setIncludeStored(target.checked)}
                />
                Also thin the runs that are stored already
              </label>
              <p className="muted small">
                {!includeStored && policy.enabled && "It applies to the runs that are not yet decided. "}
                {!includeStored && !policy.enabled && "The runs that are stored now all stay. "}
                What is dropped cannot be brought back.
              </p>
            </div>
            <button
              type="button"
              className={includeStored ? "button removing" : "button primary"}
              disabled={save.isPending}
              onClick={() =>
                save.mutate({
                  ...choicesOf(draft),
                  grace_seconds: draft.grace_seconds,
                  enabled: true,
                  include_stored: includeStored,
                })
              }
            >
              {policy.enabled ? "Save" : "Turn on"}
              {includeStored && " and thin stored runs"}
            </button>
          </div>
        </>
      )}
    </form>
  );
}
