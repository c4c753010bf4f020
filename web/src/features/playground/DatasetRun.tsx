import { useMutation, useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Play, Square } from "lucide-react";
import { post, remove } from "../../api/client";
import { queryClient } from "../../api/queryClient";
import { cost, count, duration, plural } from "../../lib/format";
import { useDebounced } from "../../lib/hooks";
import { Fact } from "../../ui/layout";
import { Badge, Notice } from "../../ui/marks";
import { Empty, Loaded } from "../../ui/states";
import { datasetQueries } from "../datasets/queries";
import { Totals } from "../experiments/parts";
import { scoreQueries } from "../scores/queries";
import { CaseAnswers } from "./CaseAnswers";
import { Column } from "./Columns";
import { titleOf } from "./Models";
import {
  type Batch,
  type BatchPreview,
  batchPath,
  type Filled,
  type Model,
  playgroundQueries,
} from "./queries";

export interface DatasetChoice {
  dataset: string;
  evaluators: string[];
  limit: string;
  batchId: string;
}

const TYPING_MS = 300;

function Plan({ plan }: { plan: BatchPreview }) {
  if (plan.problem) return <Notice tone="bad">{plan.problem}</Notice>;
  return (
    <>
      <p>
        {plural(plan.cases, "case")}: <strong>{plural(plan.calls, "call")} to models</strong>
        {plan.judge_calls > 0 && `, and up to ${count(plan.judge_calls)} to judges`}.{" "}
        {plan.from_cases.length > 0 &&
          `The cases fill ${plan.from_cases.map((name) => `“${name}”`).join(", ")}.`}
      </p>
      {plan.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {warning}
        </Notice>
      ))}
    </>
  );
}

function Part({ part, batch }: { part: Batch["parts"][number]; batch: Batch }) {
  const { experiment, problem } = part;
  const baseline = batch.parts.find((one) => one.experiment);
  const title = titleOf(part, batch.parts);
  if (!experiment) return <Column title={title}>Its experiment was deleted.</Column>;
  const { id, runs, setup, totals } = experiment;
  const isCutShort = batch.status === "stopped" && runs < setup.cases;
  return (
    <Column title={title} aside={isCutShort && <Badge>Stopped</Badge>}>
      <progress aria-label="Cases run" value={runs} max={setup.cases} />
      <div className="row wrap">
        <Totals experiment={experiment} />
        {totals.not_run > 0 && <Badge tone="open">{count(totals.not_run)} not run</Badge>}
      </div>
      <dl className="facts">
        <Fact name="Cost">{experiment.cost !== null && cost(experiment.cost)}</Fact>
        <Fact name="Median">{experiment.duration_ms !== null && duration(experiment.duration_ms)}</Fact>
      </dl>
      {problem && <Notice tone="bad">{problem}</Notice>}
      <Link to="/experiments/$id" params={{ id }} className="link" title="Open the experiment">
        {setup.name}
      </Link>
      {baseline?.experiment && baseline !== part && (
        <Link
          to="/experiments/$id/comparison"
          params={{ id }}
          search={{ baseline: baseline.experiment.id }}
          className="link"
        >
          Compare with {titleOf(baseline, batch.parts)}
        </Link>
      )}
    </Column>
  );
}

function Evaluators({ chosen, onChange }: { chosen: string[]; onChange: (names: string[]) => void }) {
  const evaluators = useQuery(scoreQueries.evaluators()).data ?? [];
  const names = [...new Set([...evaluators.map(({ name }) => name), ...chosen])];
  return (
    <fieldset className="row wrap playground-evaluators" aria-label="Evaluators">
      <span className="muted small">Evaluators</span>
      {names.map((name) => (
        <label key={name} className="row">
          <input
            type="checkbox"
            checked={chosen.includes(name)}
            onChange={({ target }) =>
              onChange(target.checked ? [...chosen, name] : chosen.filter((one) => one !== name))
            }
          />
          {name}
        </label>
      ))}
      {!names.length && (
        <Link to="/evaluation/evaluators" className="link">
          None is saved. Make one
        </Link>
      )}
    </fieldset>
  );
}

interface Props {
  name: string;
  filled: Filled | undefined;
  models: Model[];
  choice: DatasetChoice;
  onChange: (change: Partial<DatasetChoice>) => void;
}

function Launcher({ datasets, name, filled, models, choice, onChange }: Props & { datasets: string[] }) {
  const { evaluators, limit, batchId } = choice;
  const dataset = datasets.includes(choice.dataset) ? choice.dataset : datasets[0];
  const order = filled && { ...filled, name, models, dataset, evaluators, limit: Number(limit) || null };
  const written = order ? JSON.stringify(order) : "";
  const previewed = useDebounced(written, TYPING_MS);
  const preview = useQuery(playgroundQueries.preview(previewed));
  const plan = order && preview.data;
  const isCurrent = previewed === written && !preview.isPlaceholderData;
  const batch = useQuery(playgroundQueries.batch(batchId));
  const start = useMutation({
    mutationFn: () =>
      post<Batch>("/playground/batches", { ...order, dataset_version: plan?.dataset_version }),
    onSuccess: (begun) => {
      queryClient.setQueryData(playgroundQueries.batch(begun.id).queryKey, begun);
      onChange({ batchId: begun.id });
    },
  });
  const stop = useMutation({ mutationFn: () => remove(batchPath(batchId)) });
  const shown = batch.error ? undefined : batch.data;
  const error = preview.error ?? start.error ?? stop.error;
  return (
    <>
      <div className="row wrap playground-dataset">
        <label className="labelled">
          Dataset
          <select
            className="field"
            value={dataset}
            onChange={({ target }) => onChange({ dataset: target.value })}
          >
            {datasets.map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
        </label>
        <label className="labelled">
          Only the first
          <input
            className="field"
            type="number"
            min={1}
            placeholder="All cases"
            value={limit}
            onChange={({ target }) => onChange({ limit: target.value })}
          />
        </label>
      </div>
      <Evaluators chosen={evaluators} onChange={(evaluators) => onChange({ evaluators })} />
      {error && <Notice tone="bad">{error.message}</Notice>}
      {plan && <Plan plan={plan} />}
      <div className="row">
        {shown?.status === "running" ? (
          <>
            <button type="button" className="button" onClick={() => stop.mutate()}>
              <Square /> Stop
            </button>
            <span className="faint small">It goes on if you leave this page.</span>
          </>
        ) : (
          <button
            type="button"
            className="button primary"
            disabled={!plan || !isCurrent || plan.problem !== null || start.isPending}
            onClick={() => start.mutate()}
          >
            <Play /> Run over the dataset
          </button>
        )}
      </div>
      {batch.error && <Notice tone="warn">{batch.error.message}</Notice>}
      <div className="playground-columns">
        {shown?.parts.map((part, at) => (
          <Part key={at} part={part} batch={shown} />
        ))}
      </div>
      {shown && <CaseAnswers batch={shown} />}
    </>
  );
}

export function DatasetRun(props: Props) {
  return (
    <Loaded query={useQuery(datasetQueries.all())}>
      {({ items }) =>
        items.length ? (
          <Launcher datasets={items.map(({ name }) => name)} {...props} />
        ) : (
          <Empty title="There is no dataset yet">
            <p>Each case's input fills the prompt's variables.</p>
            <Link to="/datasets" className="link">
              Make or import one
            </Link>
          </Empty>
        )
      }
    </Loaded>
  );
}
