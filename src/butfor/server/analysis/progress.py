"""Holds the steps that a plan or a workflow states against the calls that followed."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from butfor.contract import attributes as names
from butfor.server.model.progress import Progress, ProgressStep, StepCall, StepState
from butfor.server.model.span import Span, SpanRef, Status
from butfor.server.model.task import Task
from butfor.server.model.time import milliseconds_between, moment

_STATES: dict[Status, StepState] = {"ok": "ran", "error": "failed", "paused": "waiting"}
_ATTEMPT_STATES: dict[str, StepState] = {"committed": "ran", "rejected": "failed", "unknown": "unknown"}
_WORK_KINDS = ("tool", "action", "agent", "task")
_CLOCK_TOLERANCE_NS = 1_000_000  # some SDKs round a span's start down to the millisecond


@dataclass(slots=True, eq=False)
class _Call:
    """A span in its tree. Of an action's spans the first stands for all, and only that one has a name."""

    span: Span
    parent: "_Call | None"
    name: str
    state: StepState
    end_ns: int
    children: list["_Call"] = field(default_factory=list)


def _action_state(spans: list[Span]) -> StepState:
    by_stage = {span.details.get(names.ACTION_STAGE): span for span in spans}
    attempt, intent = by_stage.get("execute"), by_stage.get("intent")
    if intent and (not attempt or intent.start_ns > attempt.end_ns):
        return "unknown"
    if attempt and attempt.details.get(names.EXECUTION_TRANSPORT) == "queued":
        return "waiting"
    if attempt:
        return _ATTEMPT_STATES.get(attempt.details.get(names.EXECUTION_OUTCOME, ""), _STATES[attempt.status])
    if decision := by_stage.get("authorize"):
        return "denied" if decision.details.get(names.DECISION_OUTCOME) == "deny" else "waiting"
    return _STATES[spans[0].status]


def _name(span: Span) -> str:
    return (span.agent if span.kind == "agent" else span.tool if span.kind == "tool" else "") or span.name


def _calls(task: Task) -> dict[SpanRef, _Call]:
    """Depth first."""
    calls: dict[SpanRef, _Call] = {}
    actions: dict[str, list[_Call]] = defaultdict(list)
    for node in (node for trace in task.traces for node in trace.nodes):
        span = node.span
        parent = calls.get(SpanRef(span.trace_id, span.parent_id))
        name = "" if node.duplicate_of else _name(span)
        call = calls[span.ref] = _Call(span, parent, name, _STATES[span.status], span.end_ns)
        if parent:
            parent.children.append(call)
        if span.kind == "action" and (action_id := span.details.get(names.ACTION_ID)):
            actions[action_id].append(call)
    for stages in actions.values():
        first, spans = stages[0], sorted((call.span for call in stages), key=lambda span: span.start_ns)
        for call in stages:
            call.name = ""
        first.name = next(
            filter(None, (span.details.get(names.ACTION_NAME) for span in spans)), spans[0].name
        )
        first.state = _action_state(spans)
        attempts = (span.end_ns for span in spans if span.details.get(names.ACTION_STAGE) == "execute")
        first.end_ns = max(attempts, default=first.end_ns)
    for call in calls.values():
        if call.name and call.parent and (call.parent.span.kind, call.parent.name) == ("tool", call.name):
            call.parent.name = ""  # a framework's record of the tool that is this action
    return calls


def _above(call: _Call) -> Iterator[_Call]:
    while call.parent:
        call = call.parent
        yield call


def _below(tops: list[_Call]) -> set[_Call]:
    found: set[_Call] = set()
    waiting = [child for top in tops for child in top.children]
    while waiting:
        if (call := waiting.pop()) not in found:
            found.add(call)
            waiting += call.children
    return found


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


class _Tally:
    """Steps, with the calls given to each and the names of those that it waits for."""

    def __init__(self, stated: Any) -> None:
        self.steps: list[ProgressStep] = []
        self.calls: list[list[_Call]] = []
        self.needs: list[list[Any]] = []
        self._by_id: dict[str, int] = {}
        self.open: dict[str, deque[int]] = defaultdict(deque)
        for item in stated if isinstance(stated, list) else []:
            fields = item if isinstance(item, dict) else {"name": item}
            name = fields.get("name") or fields.get("id") or f"Step {len(self.steps) + 1}"
            place = self.add(str(name), planned=True)
            self.open[str(name)].append(place)
            self.needs[place] += _listed(fields.get("depends_on"))
            self.steps[place].description = str(fields.get("description") or "") or None
            if fields.get("id") is not None:
                self._by_id[str(fields["id"])] = place

    def add(self, name: str, planned: bool) -> int:
        self.steps.append(ProgressStep(name, planned))
        self.calls.append([])
        self.needs.append([])
        return len(self.steps) - 1

    def give(self, call: _Call) -> int:
        """Steps of one name each take calls until one has not failed. The last takes the rest."""
        places = self.open[call.name]
        place = places.popleft() if len(places) > 1 and call.state != "failed" else places[0]
        self.calls[place].append(call)
        return place

    def _resolve_needs(self) -> None:
        """A name means the nearest earlier step of that name. One that no step has becomes a step."""
        by_name = {step.name: place for place, step in reversed(list(enumerate(self.steps)))}
        for place, step in enumerate(self.steps[:]):
            for need in map(str, self.needs[place]):
                if need not in self._by_id and need not in by_name:
                    by_name[need] = self.add(need, planned=False)
                step.depends_on.append(self._by_id[need] if need in self._by_id else by_name[need])
            step.depends_on = [other for other in dict.fromkeys(step.depends_on) if other != place]
            by_name[step.name] = place

    def finished(self) -> list[ProgressStep]:
        self._resolve_needs()
        ended = [min((c.end_ns for c in calls if c.state == "ran"), default=None) for calls in self.calls]
        for step, calls in zip(self.steps, self.calls, strict=True):
            if not calls:
                continue
            began_ns = calls[0].span.start_ns + _CLOCK_TOLERANCE_NS
            step.began_before = [at for at in step.depends_on if (end := ended[at]) is None or end > began_ns]
            step.state, step.stated_status = calls[-1].state, calls[-1].span.details.get(names.TASK_STATUS)
            step.calls = [_shown(call) for call in calls]
        return self.steps


def _shown(call: _Call) -> StepCall:
    span = call.span
    duration_ms = milliseconds_between(span.start_ns, call.end_ns)
    return StepCall(span.ref, span.kind, call.state, moment(span.start_ns), duration_ms)


def _following(start: _Call, calls: dict[SpanRef, _Call], until: _Call | None = None) -> list[_Call]:
    around = {start, *_above(start)}
    named = (call for call in calls.values() if call.name and call not in around)
    later = (call for call in named if call.span.start_ns >= start.span.start_ns)
    within = (call for call in later if not until or call.span.start_ns < until.span.start_ns)
    return sorted(within, key=lambda call: call.span.start_ns)


def _plan_with(calls: dict[SpanRef, _Call], attribute: str, value: str | None) -> _Call | None:
    plans = (call for call in calls.values() if call.span.kind == "plan")
    return next((call for call in plans if value and call.span.details.get(attribute) == value), None)


def _of_plan(plan: _Call, calls: dict[SpanRef, _Call], task: Task) -> Progress:
    details = plan.span.details
    successor = _plan_with(calls, names.PLAN_REPLACES, details.get(names.PLAN_ID))
    predecessor = _plan_with(calls, names.PLAN_ID, details.get(names.PLAN_REPLACES))
    tally = _Tally(task.contents[plan.span.ref].evidence.get(names.PLAN_STEPS))
    later = _following(plan, calls, successor)
    planned = [call for call in later if call.name in tally.open]
    accounted = {*planned, *_below(planned)}
    holders: set[_Call] = set()
    for call in planned:
        tally.give(call)
        while call.parent and call.parent not in holders:
            call = call.parent
            holders.add(call)
    agents = [call for call in _above(plan) if call.span.kind == "agent"]
    reach = _below(agents[:1]) if len(agents) > 1 else set(later)  # a subagent plans only its own work
    # A later run's root only carries the task on.
    others = [call for call in later if call.parent and call.span.kind in _WORK_KINDS and call in reach]
    others = [call for call in others if call not in accounted and call not in holders]
    inner = _below(others)
    for call in others if tally.steps else []:
        if call not in inner:
            tally.calls[tally.add(call.name, planned=False)].append(call)
    return Progress(
        tally.finished(),
        replaces=predecessor.span.ref if predecessor else None,
        replaced_by=successor.span.ref if successor else None,
    )


def _of_workflow(workflow: _Call, calls: dict[SpanRef, _Call], task: Task) -> Progress:
    tally = _Tally(task.contents[workflow.span.ref].evidence.get(names.WORKFLOW_TASKS))
    inside = _below([workflow])
    later = [
        call
        for call in _following(workflow, calls)
        if call in inside or call.span.trace_id != workflow.span.trace_id
    ]
    subtasks = _below([call for call in later if call.span.kind in ("task", "workflow")])
    task_names = {call.name for call in later if call.span.kind == "task"}
    for call in later:
        is_task = call.span.kind == "task"
        needs = _listed(task.contents[call.span.ref].evidence.get(names.TASK_DEPENDS_ON))
        if is_task and call.name not in tally.open and call not in subtasks and (call in inside or needs):
            tally.open[call.name].append(tally.add(call.name, planned=False))
        if call.name in tally.open and (is_task or call.name not in task_names):
            tally.needs[tally.give(call)] += needs
    return Progress(tally.finished())


def progress(task: Task, span: SpanRef) -> Progress | None:
    """None unless the span is a plan or a workflow of the task."""
    calls = _calls(task)
    if not (call := calls.get(span)) or call.span.kind not in ("plan", "workflow"):
        return None
    return (_of_plan if call.span.kind == "plan" else _of_workflow)(call, calls, task)
