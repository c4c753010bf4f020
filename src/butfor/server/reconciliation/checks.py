"""What a reconciler is to look up in a task: its actions, or its calls of a stock tool."""

import json
import logging
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jmespath
import re2
from jmespath.exceptions import JMESPathError

from butfor.contract import attributes
from butfor.contract.masks import is_masked
from butfor.reconcilers.records import plain
from butfor.reconcilers.templates import as_text, field_of, fill, paths_in
from butfor.reconcilers.work import Declaration
from butfor.redaction.rule import REDACTED
from butfor.server.analysis.graph.actions import Postcondition, StagedAction, ToolAction, observations_of
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.graph.values import structured
from butfor.server.capture.kept import Kept
from butfor.server.model.capture import PSEUDONYM_PATTERN, has_stand_in, lost
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Expectation, Observation, Task

logger = logging.getLogger(__name__)

MAX_VALUE_BYTES = 128 * 2**10

_ARGUMENTS_NAMED = 12
_LOOKED_UP = frozenset(("action_arguments", "tool_arguments", "tool_results"))
_PSEUDONYM = re2.compile(PSEUDONYM_PATTERN)
_OF_ATTEMPTS = {
    "idempotency_key": attributes.EXECUTION_IDEMPOTENCY_KEY,
    "correlation_id": attributes.EXECUTION_CORRELATION_ID,
    "receipt": attributes.EXECUTION_RECEIPT,
}


def _search(path: str, facts: dict[str, Any]) -> Any:
    try:
        return plain(jmespath.search(path, facts))
    except (JMESPathError, TypeError, ValueError):  # such as a function given a value of another type
        return None


def _is_within(field: str, outer: str) -> bool:
    return not outer or f"{field}.".startswith(f"{outer}.")


def _context(task: Task, steps: list[Step]) -> dict[str, Any]:
    """What the spans themselves state comes first, then their traces, then the rest of the task."""
    own = {step.span.trace_id for step in steps}
    traces = sorted(task.traces, key=lambda trace: trace.trace_id not in own)
    holders: list[Any] = [*(step.span for step in reversed(steps)), *traces]
    context: dict[str, Any] = {
        name: next(filter(None, (getattr(holder, name) for holder in holders)), None)
        for name in ("task_id", "tenant", "user_id", "environment")
    }
    return context | {"keys": {name: key for h in reversed(holders) for name, key in h.keys.items()}}


def _real(kept: Kept, root: str, stored: Iterable[tuple[Step, Any]]) -> Any:
    """From the first of the steps that was sent with it."""
    values = (kept.facts.get(step.ref, {}).get(root, value) for step, value in stored)
    return next((value for value in values if value is not None), None)


def _with_real_ids(kept: Kept, facts: dict[str, Any]) -> dict[str, Any]:
    if not kept.ids:
        return facts
    real = {name: kept.ids.get(value, value) for name, value in facts.items() if isinstance(value, str)}
    return facts | real | {"keys": {name: kept.ids.get(key, key) for name, key in facts["keys"].items()}}


@dataclass
class Check:
    declaration: Declaration
    task: Task
    action: StagedAction
    facts: dict[str, Any]
    observed: Mapping[str, list[Observation]]  # the task's, by action id
    kept: Kept

    @property
    def attempt(self) -> SpanRef:
        """The last one. It names the check in the queue, so a new attempt starts afresh."""
        return self.action.attempts[-1].ref

    @cached_property
    def values(self) -> dict[str, Any]:
        return {path: _search(path, self.facts) for path in self.declaration.needs}

    @cached_property
    def obstacle(self) -> str | None:
        """Why the lookup cannot be made."""
        withheld = self.action.withheld
        for path, value in self.values.items():
            field, has_parts = field_of(path), isinstance(value, dict | list)
            is_withheld = any(_is_within(field, n) or (has_parts and _is_within(n, field)) for n in withheld)
            if self._was_taken(value) and not is_withheld:
                return (
                    f"The lookup needs {path}, which the capture policy took. The real value is kept only "
                    "for a reconciler that was declared when the span arrived, and only until the deadline."
                )
            if is_masked(value):
                return f"The lookup needs {path}, which was masked."
            if is_withheld:
                return f"The lookup needs {path}, which was withheld."
            if value in (None, "", []):
                return f"The lookup needs {path}, which was not recorded.{self._arguments_beside(path)}"
        return self._oversize

    def _arguments_beside(self, path: str) -> str:
        """So that a misspelt name in the reconcilers' file shows."""
        arguments = self.facts.get("arguments")
        if not (path.startswith("arguments.") and arguments and isinstance(arguments, dict)):
            return ""
        return f" The arguments are {', '.join(list(arguments)[:_ARGUMENTS_NAMED])}."

    def _was_taken(self, value: Any) -> bool:
        if value is None:
            is_kept = any(step.ref in self.kept.facts for step in self.action.steps)
            taken = (sort for step in self.action.steps for sort in lost(step.span.details))
            return not is_kept and not _LOOKED_UP.isdisjoint(taken)
        return has_stand_in(written := as_text(value)) or _PSEUDONYM.search(written) is not None

    @cached_property
    def _oversize(self) -> str | None:
        if len(json.dumps([self.values, self._expected_fields])) > MAX_VALUE_BYTES:
            return f"The lookup's values and expected fields take more than {MAX_VALUE_BYTES >> 10} KiB."
        return None

    @cached_property
    def _expected_fields(self) -> Any:
        """A field whose value is not in the record counts as masked: it is left unchecked."""
        template, withheld = self.declaration.expected, self.action.withheld
        values = {path: _search(path, self.facts) for path in paths_in(template)}
        values |= {path: None for path in values if any(_is_within(field_of(path), n) for n in withheld)}
        return fill(template, {path: REDACTED if value is None else value for path, value in values.items()})

    @cached_property
    def declared(self) -> Expectation:
        stated = self.declaration
        fields = None if self._oversize else self._expected_fields
        return Expectation(fields, stated.expected_count, stated.condition, stated.deadline)

    @cached_property
    def postcondition(self) -> Postcondition:
        return Postcondition(self.action, self.declared)

    @cached_property
    def latest(self) -> Observation | None:
        """This source's latest observation since the attempt began."""
        in_order = observations_of(self.action, self.observed.get(self.action.id, []))
        own = [o for o in in_order if o.source == self.declaration.source and o.calls == self._calls]
        return own[-1] if own and own[-1].observed_ns >= self.postcondition.begun_ns else None

    @property
    def is_closed(self) -> bool:
        latest = self.latest
        return bool(latest and not latest.error and latest.observed_ns > self.postcondition.deadline_ns)

    @property
    def _calls(self) -> list[SpanRef]:
        return [step.ref for step in self.action.steps] if isinstance(self.action, ToolAction) else []

    @property
    def _compared(self) -> Expectation:
        """Where the policy stores only how the records compare, all that they are to be compared with."""
        if not self.kept.compares_on_arrival or self._oversize:
            return self.declared
        fields = self.facts.get("expected") if self.declared.fields is None else self.declared.fields
        return replace(self.declared, fields=fields, condition=self.postcondition.expectation.condition)

    def observation(self, observed_ns: int) -> Observation:
        """All but what the source holds."""
        tenant, tenants = self.facts["tenant"], {trace.tenant for trace in self.task.traces}
        return Observation(
            self.action.id,
            self.declaration.source,
            [],
            observed_ns,
            tenant if tenant in tenants else max(tenants),  # under which the task finds it again
            expectation=self._compared,
            calls=self._calls,
        )


_Found = Iterator[tuple[StagedAction, dict[str, Any]]]


def _evidence(steps: list[Step], attribute: str) -> Iterator[tuple[Step, Any]]:
    return ((step, step.content.evidence.get(attribute)) for step in steps)


def _of_actions(
    declaration: Declaration, task: Task, kept: Kept, attempts: Container[SpanRef] | None
) -> _Found:
    for action in graph_of(task).actions:
        if not action.attempts or (attempts is not None and action.attempts[-1].ref not in attempts):
            continue
        if action.name == declaration.name:
            latest_first, last = action.attempts[::-1], action.attempts[-1]
            sending = (
                step for stage in ("execute", "intent", "normalize") for step in action.stage(stage)[-1:]
            )
            sent_first = [*sending, *action.steps]
            facts = _context(task, action.steps) | {
                "action_id": action.id,
                "arguments": _real(kept, "arguments", _evidence(sent_first, attributes.ACTION_ARGUMENTS)),
                "expected": _real(kept, "expected", _evidence(action.steps, attributes.ACTION_EXPECTED)),
                "result": _real(kept, "result", [(last, structured(last.content.output))]),
            }
            for name, attribute in _OF_ATTEMPTS.items():
                facts[name] = next(filter(None, (step.detail(attribute) for step in latest_first)), None)
            yield action, _with_real_ids(kept, facts)


def _of_calls(task: Task, kept: Kept, calls: list[Call]) -> tuple[StagedAction, dict[str, Any]]:
    steps, last = [call.step for call in calls], calls[-1]
    facts = {"arguments": structured(last.arguments), "result": structured(last.result)}
    facts |= kept.facts.get(last.step.ref, {})
    return ToolAction(steps[0].span.span_id, steps), _with_real_ids(kept, _context(task, steps) | facts)


def _of_tools(
    declaration: Declaration, task: Task, kept: Kept, attempts: Container[SpanRef] | None
) -> _Found:
    """Calls that would look up the same records are attempts at one action."""
    groups: dict[object, list[Call]] = {}
    # Once their kept values have gone, calls stay together as they were last looked up.
    looked_up_as = {ref: o.action_id for o in task.observations for ref in o.calls}
    for call in graph_of(task).calls:
        is_tool_span = call.step.span.kind == "tool" and not call.action
        if call.name == declaration.name and is_tool_span and call.outcome != "held":
            alone = Check(declaration, task, *_of_calls(task, kept, [call]), observed={}, kept=kept)
            apart = looked_up_as.get(call.step.ref, call)
            lookup = apart if alone.obstacle else tuple(map(as_text, alone.values.values()))
            groups.setdefault(lookup, []).append(call)
    wanted = (calls for calls in groups.values() if attempts is None or calls[-1].step.ref in attempts)
    return (_of_calls(task, kept, calls) for calls in wanted)


def trace_ids_of(tasks: Iterable[Task]) -> set[str]:
    return {trace.trace_id for task in tasks for trace in task.traces}


def open_checks(
    task: Task, declaration: Declaration, kept: Kept, attempts: Container[SpanRef] | None = None
) -> list[Check]:
    """Those that are still to be looked up: all of them, or those that end in one of the attempts."""
    observed: dict[str, list[Observation]] = {}
    for observation in task.observations:
        observed.setdefault(observation.action_id, []).append(observation)
    find, environments = (
        _of_actions if declaration.target == "action" else _of_tools,
        declaration.environments,
    )
    try:
        checks = (
            Check(declaration, task, action, facts, observed, kept)
            for action, facts in find(declaration, task, kept, attempts)
            if not environments or facts["environment"] in environments
        )
        return [check for check in checks if not check.is_closed]
    except Exception:  # one odd trace must not hold up the others for good
        logger.exception("Trace %s cannot be reconciled", task.trace_id)
        return []
