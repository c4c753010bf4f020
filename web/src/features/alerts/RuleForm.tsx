import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { getRouteApi, Link, useNavigate } from "@tanstack/react-router";
import { type FormEvent, type ReactNode, useMemo, useState } from "react";
import { patch, post } from "../../api/client";
import { useChange } from "../../api/queries";
import type { Schema } from "../../api/types";
import { AreaPage } from "../../app/AreaPage";
import { plural } from "../../lib/format";
import { useDebounced } from "../../lib/hooks";
import { DurationField } from "../../ui/DurationField";
import { Choice, TextField } from "../../ui/fields";
import { Section } from "../../ui/layout";
import { Notice } from "../../ui/marks";
import { Loaded, NotAllowed, NotFound } from "../../ui/states";
import { Time } from "../../ui/Time";
import { catalogueQuery, type Metric } from "../charts/queries";
import { filterMistake } from "../filter/FilterBar";
import { FilterInput } from "../filter/FilterInput";
import { hindrance, useMe } from "../people/me";
import { ConditionChart } from "./ConditionChart";
import { ConditionFields } from "./ConditionFields";
import { firstCondition, isComplete, KINDS } from "./conditions";
import { type AlertRule, alertQueries, type Condition, type Kind } from "./queries";

const PREVIEW_DELAY_MS = 500;
const MOST_MARKS = 20;

function Preview({
  query,
  condition,
}: {
  query: UseQueryResult<Schema<"AlertPreview">>;
  condition: Condition;
}) {
  const { data, error, isPlaceholderData } = query;
  const marks = useMemo(
    () => data?.firings.slice(0, MOST_MARKS).map(({ at, title }) => ({ at, label: "Fires", detail: title })),
    [data],
  );
  if (error) return !filterMistake(error) && <Notice tone="warn">{error.message}</Notice>;
  if (!data) return null;
  return (
    <div className="stack" aria-busy={isPlaceholderData}>
      <p className="prose" role="status">
        <strong>
          In the last 7 days this would have raised {data.count ? plural(data.count, "alert") : "no alert"}.
        </strong>{" "}
        <span className="muted">{data.note}</span>
      </p>
      <ConditionChart condition={condition} marks={marks} />
      {data.count > 0 && (
        <ul className="card alert-firings" aria-label="Alerts that it would have raised">
          {data.firings.map(({ at, title, summary }) => (
            <li key={at + title + summary} className="card-row stack alert-row">
              <span className="row">
                <span className="truncate">{title}</span>
                <span className="push faint small">
                  <Time at={at} />
                </span>
              </span>
              <span className="muted small prose">{summary}</span>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

function DestinationChoice({ chosen, onChange }: { chosen: string[]; onChange: (names: string[]) => void }) {
  const destinations = useQuery(alertQueries.destinations()).data;
  return (
    <fieldset className="whole">
      <legend className="muted small">Tell</legend>
      <div className="row wrap choices">
        {destinations?.map(({ name, kind }) => (
          <label key={name} className="row">
            <input
              type="checkbox"
              checked={chosen.includes(name)}
              onChange={({ target }) =>
                onChange(target.checked ? [...chosen, name] : chosen.filter((one) => one !== name))
              }
            />
            {name} <span className="faint small">{kind}</span>
          </label>
        ))}
        {destinations?.length === 0 && (
          <span className="muted">
            Nobody yet, so its alerts show only here. Someone who manages the server adds{" "}
            <Link to="/alerts/destinations" className="link">
              destinations
            </Link>
            .
          </span>
        )}
      </div>
    </fieldset>
  );
}

function RuleForm({ first, rule, metrics }: { first: Condition; rule?: AlertRule; metrics: Metric[] }) {
  const navigate = useNavigate();
  const [condition, setCondition] = useState(first);
  const { name = "", destinations = [], group_seconds = 60, clear_seconds = 300 } = rule ?? {};
  const [values, setValues] = useState({ name, destinations, group_seconds, clear_seconds });
  const setValue = (change: Partial<typeof values>) => setValues({ ...values, ...change });
  const set = (change: object) => setCondition((last) => ({ ...last, ...change }));
  const filter = "filter" in condition ? condition.filter : undefined;
  const settled = useDebounced(condition, PREVIEW_DELAY_MS);
  const preview = useQuery({
    ...alertQueries.preview({ condition: settled, clear_seconds: values.clear_seconds || 0 }),
    enabled: isComplete(settled),
  });
  const save = useChange(async () => {
    if (rule) await patch(`/alert-rules/${rule.id}`, { ...values, condition });
    else await post("/alert-rules", { ...values, condition });
  });

  function submit(event: FormEvent) {
    event.preventDefault();
    save.mutate(undefined, { onSuccess: () => navigate({ to: "/alerts/rules" }) });
  }

  return (
    <>
      <form className="card alert-form" aria-label="Rule" onSubmit={submit}>
        <div className="card-row alert-fields">
          <Choice
            label="Watch for"
            value={condition.kind}
            disabled={Boolean(rule)}
            options={Object.entries(KINDS).map(([kind, { name }]) => [kind as Kind, name])}
            onChange={(kind) => setCondition(withMetricOf(condition, firstCondition(kind, filter ?? "")))}
          />
          <p className="muted whole">{KINDS[condition.kind].hint}</p>
          <ConditionFields key={condition.kind} condition={condition} metrics={metrics} set={set} />
          {filter !== undefined && (
            <div className="whole">
              <FilterInput
                label="Filter"
                example="All runs, or for example: environment = production"
                filter={filter}
                error={filterMistake(preview.error)}
                appliesOnBlur
                onApply={(next) => set({ filter: next })}
              />
            </div>
          )}
        </div>
        <div className="card-row alert-fields">
          <DestinationChoice
            chosen={values.destinations}
            onChange={(destinations) => setValue({ destinations })}
          />
          <DurationField
            label="Gather alerts into one notice for"
            seconds={values.group_seconds}
            onChange={(group_seconds) => setValue({ group_seconds })}
          />
          <DurationField
            label="Resolve when the cause is gone for"
            seconds={values.clear_seconds}
            onChange={(clear_seconds) => setValue({ clear_seconds })}
          />
          <TextField
            label="Name"
            placeholder="What it watches for"
            maxLength={200}
            value={values.name}
            onChange={(name) => setValue({ name })}
          />
        </div>
        <div className="card-row card-head stack">
          {save.error && <Notice tone="bad">{save.error.message}</Notice>}
          <div className="row">
            <button type="submit" className="button primary" disabled={save.isPending}>
              {rule ? "Save" : "Start watching"}
            </button>
            <Link to="/alerts/rules" className="button">
              Cancel
            </Link>
            <span className="muted">What has already happened raises no alert.</span>
          </div>
        </div>
      </form>
      <Section title="Preview">
        {isComplete(settled) ? (
          <Preview query={preview} condition={settled} />
        ) : (
          <>
            <p className="muted">Fill in every number to see when this would have fired.</p>
            {settled.kind === "threshold" && isComplete({ ...settled, threshold: 0 }) && (
              <ConditionChart condition={settled} />
            )}
          </>
        )}
      </Section>
    </>
  );
}

/** Going from a threshold to a change, or back, keeps what is measured. */
function withMetricOf(last: object, next: Condition): Condition {
  if (!("metric" in last && "metric" in next)) return next;
  const { metric, split, percentile, evaluator } = last as typeof next;
  const threshold = next.kind === "threshold" && metric !== next.metric && { threshold: Number.NaN };
  return { ...next, metric, split, percentile, evaluator, ...threshold };
}

function RulePage({ title, children }: { title: string; children: (metrics: Metric[]) => ReactNode }) {
  const reason = hindrance(useMe(), "configure", "content", "evidence");
  const metrics = useQuery(catalogueQuery);
  return (
    <AreaPage area={title}>
      {reason ? <NotAllowed reason={reason} /> : <Loaded query={metrics}>{children}</Loaded>}
    </AreaPage>
  );
}

export function NewRulePage() {
  const {
    kind = "",
    metric,
    filter = "",
    split,
    percentile,
    evaluator,
  } = getRouteApi("/alerts/new").useSearch();
  const chosen = Object.hasOwn(KINDS, kind) ? (kind as Kind) : metric ? "threshold" : "duplicated_write";
  const measured = {
    metric,
    split: split ?? null,
    percentile: Number(percentile) || 95,
    evaluator: evaluator ?? null,
  };
  const first = withMetricOf(metric ? measured : {}, firstCondition(chosen, filter));
  return <RulePage title="New rule">{(metrics) => <RuleForm first={first} metrics={metrics} />}</RulePage>;
}

export function EditRulePage() {
  const { id } = getRouteApi("/alerts/rules/$id").useParams();
  const rules = useQuery(alertQueries.rules());
  return (
    <RulePage title="Edit the rule">
      {(metrics) => (
        <Loaded query={rules}>
          {(all) => {
            const rule = all.find((one) => one.id === id);
            return rule ? <RuleForm first={rule.condition} rule={rule} metrics={metrics} /> : <NotFound />;
          }}
        </Loaded>
      )}
    </RulePage>
  );
}
