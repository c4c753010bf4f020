import { useQuery } from "@tanstack/react-query";
import { Link, useMatchRoute } from "@tanstack/react-router";
import { ChevronRight } from "lucide-react";
import { resource, tracePath } from "../../api/queries";
import type { TaskRuns as Task, TraceView } from "../../api/types";
import { count, duration, moment, plural, shortId } from "../../lib/format";
import { StatusIcon } from "../../ui/marks";
import "./task.css";

function centre(item: HTMLElement | null) {
  item?.parentElement?.scrollTo({ left: item.offsetLeft - item.parentElement.clientWidth / 3 });
}

function Runs({ task, traceId }: { task: Task; traceId: string }) {
  const isExplanation = useMatchRoute()({ to: "/runs/$traceId/explanation" });
  const began = Date.parse(task.runs[0]?.started_at ?? "");
  return task.runs.map((run, index) => {
    const isThis = run.trace_id === traceId;
    const params = { traceId: run.trace_id };
    // A batch worker's own explanation is not this task's, so its run opens at this task's part.
    const place =
      isExplanation && !run.shared
        ? ({ to: "/runs/$traceId/explanation", params } as const)
        : ({ to: "/runs/$traceId", params, search: { span: run.shared ? run.span_id : undefined } } as const);
    return (
      <li key={run.trace_id} className="row" ref={isThis ? centre : undefined}>
        {index > 0 && <ChevronRight className="faint" />}
        <Link
          {...place}
          className="row task-run"
          data-this={isThis}
          title={`${moment(run.started_at)}, took ${duration(run.duration_ms)}`}
        >
          <StatusIcon status={run.status} />
          <span className="truncate">{run.name}</span>
          <span className="faint truncate">{run.service}</span>
          {run.shared && <span className="faint nowrap">in a batch</span>}
          {index > 0 && <span className="faint number">+{duration(Date.parse(run.started_at) - began)}</span>}
        </Link>
      </li>
    );
  });
}

/** The other runs of the task, when it has any. */
export function TaskRuns({ trace }: { trace: TraceView }) {
  const { data: task } = useQuery(resource<Task>(`${tracePath(trace.trace_id)}/task`));
  if (!task || (task.runs.length < 2 && !task.serves.length)) return null;
  const atLeast = task.truncated ? "at least " : "";
  return (
    <nav className="row small task-runs" aria-label="Runs of the task">
      <span className="faint nowrap">
        {task.serves.length
          ? `Serves several tasks, from ${atLeast}${plural(task.serves.length, "run")}`
          : `One task in ${atLeast}${count(task.runs.length)} runs`}
      </span>
      <ol className="row">
        {!task.serves.length && <Runs task={task} traceId={trace.trace_id} />}
        {task.serves.map((traceId) => (
          <li key={traceId}>
            <Link to="/runs/$traceId" params={{ traceId }} className="row task-run mono">
              {shortId(traceId)}
            </Link>
          </li>
        ))}
      </ol>
    </nav>
  );
}
