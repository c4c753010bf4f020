"""Makes the row of a score: on a span that exists, with the run's release, and its texts masked."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from butfor.evaluators.result import Outcome, Target
from butfor.server.evaluation.masking import masked_text
from butfor.server.evaluation.scores.model import NewScore, Score, Source, Standing
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.model.time import moment
from butfor.server.model.trace import Trace
from butfor.server.parts import Parts


@dataclass(slots=True)
class ScoreRow:
    id: str
    trace_id: str
    span_id: str
    task_trace_id: str
    target: Target
    tenant: str
    evaluator: str
    evaluator_version: str
    source: Source
    outcome: Outcome
    value: float | None
    label: str | None
    reason: str
    cited: list[str]
    release: str
    release_mark: str
    rubric: str | None
    judge_model: str | None
    cost: float | None
    retryable: bool
    run_mark: str
    standing: Standing
    rule_id: str | None
    actor: str
    created_ns: int

    def shown(self, scope: Scope) -> Score:
        values = {name: getattr(self, name) for name in Score.__dataclass_fields__ if name != "created_at"}
        if not scope.may("content"):
            values |= {"label": None, "reason": None, "rubric": None}
        return Score(**values, created_at=moment(self.created_ns))

    def says_the_same_as(self, other: "ScoreRow") -> bool:
        said = attrgetter("outcome", "value", "label", "reason", "trace_id", "span_id", "cited", "release")
        return bool(said(self) == said(other))


def own_trace_ids(task: Task) -> list[str]:
    """The first stands for the task. A batch worker's trace belongs to none of the tasks that it serves."""
    every = [trace.trace_id for trace in task.traces]
    return [trace_id for trace_id in every if trace_id not in task.borrowed_from] or every


def span_ids(traces: Sequence[Trace]) -> set[str]:
    return {node.span.span_id for trace in traces for node in trace.nodes}


def sole_tenant(traces: Sequence[Trace]) -> str:
    """A reason may quote any span, so what is said of a run of several tenants is none's own."""
    tenants = {node.span.tenant for trace in traces for node in trace.nodes} - {""}
    return tenants.pop() if len(tenants) == 1 else ""


class RowMaker:
    def __init__(self, parts: Parts) -> None:
        self._capture = parts.capture
        self._mark = parts.stores.subjects.mark
        self._now = parts.stores.peers.now_ns  # no two scores have one time, so one is always the latest

    def row(self, scope: Scope, task: Task, new: NewScore, run_mark: str = "") -> ScoreRow:
        traces = {trace.trace_id: trace for trace in task.traces}
        first, result = traces[own_trace_ids(task)[0]], new.result
        trace = traces[result.trace_id] if result.trace_id else first
        span_id = result.span_id or trace.nodes[0].span.span_id
        unknown = ({span_id} - span_ids([trace])) or set(result.cited) - span_ids(task.traces)
        if unknown:
            raise NotFoundError(f"Trace {trace.trace_id} has no span with the id {min(unknown)}.")
        return ScoreRow(
            id=secrets.token_hex(8),
            trace_id=trace.trace_id,
            span_id=span_id,
            task_trace_id=first.trace_id,
            target=result.target,
            tenant=self._mark(scope, sole_tenant(task.traces)),
            evaluator=new.evaluator,
            evaluator_version=new.evaluator_version,
            source=new.source,
            outcome=result.outcome,
            value=result.value,
            label=result.label and self.masked(scope, result.label),
            reason=self.masked(scope, result.reason),
            cited=list(result.cited),
            release=first.release,
            release_mark=self._mark(scope, first.release),
            rubric=new.rubric and self.masked(scope, new.rubric),
            judge_model=new.judge_model,
            cost=new.cost,
            retryable=new.retryable,
            run_mark=run_mark,
            standing="stands",
            rule_id=new.rule_id,
            actor=scope.actor,
            created_ns=self._now(),
        )

    def masked(self, scope: Scope, text: str) -> str:
        return masked_text(self._capture, scope, text)
