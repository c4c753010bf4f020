import { ArrowDown, ArrowUp, CircleAlert, ClipboardX } from "lucide-react";
import type { Run } from "../../api/types";
import { cost, duration, label, plural, tokens } from "../../lib/format";
import { Badge, ReviewBadge, StatusIcon, type Tone } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { Marked } from "../../ui/Text";
import { Time } from "../../ui/Time";
import { FeedbackMark } from "../feedback/marks";
import { useMay } from "../people/me";
import { runLink } from "../search/useSubmitSearch";
import { Withheld } from "../span/Withheld";
import { about } from "./about";

interface Sorting {
  order: string;
  choose: (order: string) => void;
}

/** A column's name as a button that steps through its orders. */
function sortable(name: string, orders: string[], sorting?: Sorting) {
  if (!sorting) return { name };
  const current = orders.indexOf(sorting.order);
  const header = (
    <button
      type="button"
      className="sort"
      aria-pressed={current >= 0}
      onClick={() => sorting.choose(orders[current + 1] ?? "newest")}
    >
      {name}
      {current === 0 && <ArrowDown />}
      {current === 1 && <ArrowUp />}
    </button>
  );
  return { name, header };
}

export function RunIcon({ run: { cause, status } }: { run: Run }) {
  if (!cause) return <StatusIcon status={status} />;
  return (
    <CircleAlert className="bad" role="img" aria-label={label(cause.category)}>
      <title>{cause.headline}</title>
    </CircleAlert>
  );
}

function Name({ run }: { run: Run }) {
  return (
    <>
      <RunIcon run={run} />
      <span className="truncate" title={run.name}>
        {run.workflow}
      </span>
      {run.status !== "error" && !run.cause && run.errors > 0 && (
        <Badge tone="warn" title={`${plural(run.errors, "span")} failed inside this run`}>
          {run.errors}
        </Badge>
      )}
      {run.failed_evaluators.length > 0 && (
        <Badge tone="bad" title={`Failed ${run.failed_evaluators.join(", ")}`}>
          <ClipboardX role="img" aria-label="Failed an evaluation" />
        </Badge>
      )}
      {run.sampled_out_spans > 0 && (
        <Badge
          tone="warn"
          title={`Sampling dropped ${plural(run.sampled_out_spans, "span")} before the rest arrived`}
        >
          Partial
        </Badge>
      )}
      <FeedbackMark feedback={run.feedback} />
      <ReviewBadge review={run.review} />
    </>
  );
}

const STATE_TONES: Record<Run["final_states"][number], Tone> = {
  duplicated: "bad",
  mismatch: "bad",
  absent: "warn",
  pending: "warn",
  unverified: "open",
  confirmed: "good",
};

/** Of a task's several actions, the most worrying. A write that was denied is absent with no fault. */
const FINAL_STATE: Column<Run> = {
  name: "Final state",
  width: 104,
  cell: ({ final_states, cause }) => {
    const [state, tone] =
      Object.entries(STATE_TONES).find(([state]) => final_states.some((one) => one === state)) ?? [];
    return (
      state && (
        <Badge tone={cause && state === "absent" ? "bad" : tone} title={final_states.join(", ")}>
          {label(state)}
        </Badge>
      )
    );
  },
};

export function RunTable({ runs, q = "", sorting }: { runs: Run[]; q?: string; sorting?: Sorting }) {
  const mayRead = useMay("content");
  function withoutInput({ name, workflow, task_id, models }: Run) {
    if (!mayRead) return <Withheld />;
    const isLaterStep = task_id && !models.length && name !== workflow;
    return <span className="faint">{isLaterStep ? name : "No content recorded"}</span>;
  }
  const preview = (text: string | null) => (
    <span title={text ?? undefined}>
      <Marked text={text ?? ""} sought={q} />
    </span>
  );
  const columns: Column<Run>[] = [
    { name: "Workflow", width: "17%", cell: (run) => <Name run={run} /> },
    ...(runs.some((run) => Object.keys(run.keys).length)
      ? [{ name: "About", width: "8%", cell: (run: Run) => preview(about(run)) }]
      : []),
    {
      ...sortable("Started", ["newest", "oldest"], sorting),
      width: 132,
      cell: (run) => (
        <span className="muted">
          <Time at={run.started_at} />
        </span>
      ),
    },
    {
      name: "Input",
      cell: (run) => (run.input_preview ? preview(run.input_preview) : withoutInput(run)),
    },
    { name: "Output", cell: (run) => <span className="muted">{preview(run.output_preview)}</span> },
    ...(runs.some((run) => run.final_states.length) ? [FINAL_STATE] : []),
    {
      ...sortable("Duration", ["slowest"], sorting),
      width: 84,
      numeric: true,
      cell: (run) => duration(run.duration_ms),
    },
    { name: "Tokens", width: 68, numeric: true, cell: (run) => tokens(run.usage) },
    {
      ...sortable("Cost", ["costliest"], sorting),
      width: 96,
      numeric: true,
      cell: (run) => cost(run.usage.cost),
    },
  ];
  return (
    <Table
      label="Runs"
      columns={columns}
      rows={runs}
      rowKey={(run) => run.trace_id}
      link={(run) => runLink(run.trace_id, q)}
    />
  );
}
