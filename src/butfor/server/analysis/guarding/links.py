"""Which call each activation examined: by the ids that it names, else by where it stands."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from butfor.contract import attributes
from butfor.contract.digests import digest_of
from butfor.server.analysis.graph.authority import are_same
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step, steps_by_span
from butfor.server.analysis.guarding.activations import Activation
from butfor.server.model.capture import TAKEN
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Task

_ABOUT_A_CALL = ("tool_arguments", "tool_result", "unknown")
_CANDIDATES = 32  # calls that one activation is held against, which keeps the work linear
_MOST_LEVELS = 16


@dataclass(frozen=True, slots=True)
class Link:
    activation: Activation
    within: Step | None = None  # the call's own tool span, where the guardrail ran inside it
    is_guessed: bool = False  # nothing but their order ties the two


def attempts_of(call: Call) -> list[Step]:
    if call.action:
        return call.action.attempts
    return [] if call.outcome == "held" else [call.step if call.step.span.kind == "tool" else _answer(call)]


def _answer(call: Call) -> Step:
    """A call that only messages show was made at some time before its result came back."""
    return call.result_step or call.step


def sent_digest(call: Call, attempt: Step) -> str:
    """Empty where the record does not show the arguments as they were."""
    if call.action:
        normalized = [step for step in call.action.stage("normalize") if step.position < attempt.position]
        stated = (step.detail(attributes.ACTION_DIGEST) for step in (attempt, *normalized[-1:]))
        return next(filter(None, stated), "")
    if isinstance(call.arguments, dict) and not (call.has_secret or call.step.detail(TAKEN)):
        with suppress(ValueError):  # NaN has no canonical form
            return digest_of(call.arguments)
    return ""


def _has_arguments(activation: Activation, call: Call) -> bool | None:
    attempts = attempts_of(call) if activation.digest else []
    return are_same(activation.digest, sent_digest(call, attempts[0])) if attempts else None


def _sent_at(call: Call) -> int:
    attempts = attempts_of(call)
    return (attempts[0] if attempts else call.action.steps[-1] if call.action else call.step).position


def _above(step: Step) -> Iterator[Step]:
    while step.parent:
        step = step.parent
        yield step


class Linker:
    def __init__(self, task: Task, steps: list[Step], calls: list[Call]) -> None:
        self._steps = steps_by_span(task, steps)
        self._sent_at = {call: _sent_at(call) for call in calls}
        self._by_action = {call.action.id: call for call in calls if call.action}
        self._by_step: dict[Step, list[Call]] = defaultdict(list)
        self._by_call_id: dict[str, list[Call]] = defaultdict(list)
        self._by_name: dict[str, list[Call]] = defaultdict(list)  # under "", all
        self._thoughts = [step.position for step in steps if step.span.kind == "llm"]
        self._examined: set[tuple[str, Call]] = set()
        for call in sorted(calls, key=self._sent_at.__getitem__):
            self._note(call)

    def _note(self, call: Call) -> None:
        steps = [call.step] if call.step.span.kind == "tool" else []
        if call.action:
            wrapper = call.action.steps[0].parent
            steps = [*call.action.steps, *([wrapper] if wrapper and wrapper.span.kind == "tool" else [])]
        for step in steps:
            self._by_step[step].append(call)
        for call_id in {step.span.tool_call_id for step in steps} - {""}:
            self._by_call_id[call_id].append(call)
        self._by_name[call.name].append(call)
        self._by_name[""].append(call)

    def link(self, activations: list[Activation]) -> dict[Call, list[Link]]:
        """Each call's links, in order. A refusal is guessed last, since its call may have left no span."""
        links: dict[Call, list[Link]] = defaultdict(list)
        loose = []
        for activation in (one for one in activations if one.facts.target in _ABOUT_A_CALL):
            within = next(
                (s for s in islice(_above(activation.step), _MOST_LEVELS) if s in self._by_step), None
            )
            calls = self._named(activation, within)
            if calls is None:
                loose.append(activation)
            for call in calls or ():
                is_inside = within and within.span.kind == "tool" and call in self._by_step[within]
                links[call].append(Link(activation, within if is_inside else None))
                self._examined.add((activation.name, call))
        for activation in sorted(loose, key=lambda one: one.holds):
            if guessed := self._following(activation):
                links[guessed].append(Link(activation, is_guessed=True))
                self._examined.add((activation.name, guessed))
        for activation in (one for one in activations if one.refuses and one.digest and one.subject):
            if repeated := self._same_again(activation):
                links[repeated].append(Link(activation))
        return {call: sorted(found, key=lambda one: one.activation.position) for call, found in links.items()}

    def _named(self, activation: Activation, within: Step | None) -> list[Call] | None:
        """None where it names no call and stands in none. An id that no call has ties it to nothing."""
        step = activation.step
        action_id = step.detail(attributes.GUARDRAIL_ACTION_ID) or step.detail(attributes.ACTION_ID)
        if action_id:
            return [self._by_action[action_id]] if action_id in self._by_action else []
        span_id, call_id = (
            step.detail(attributes.GUARDRAIL_SPAN_ID),
            step.detail(attributes.GUARDRAIL_CALL_ID),
        )
        if (
            named := self._steps.get(SpanRef(step.span.trace_id, span_id.lower()))
        ) in self._by_step and named:
            return self._by_step[named][:_CANDIDATES]
        around = self._by_step[within][:_CANDIDATES] if within else []
        if calls := self._by_call_id.get(call_id):
            if within and within.span.tool_call_id == call_id:
                return around
            # Some models number their calls anew in each turn.
            place = bisect_left(calls, activation.position, key=self._sent_at.__getitem__)
            is_ahead = place < len(calls) and not (place and self._has_thought(activation, calls[place]))
            call = calls[place if is_ahead else place - 1]
            return [] if activation.holds and _has_arguments(activation, call) is False else [call]
        if span_id or (call_id and any(call.step.span.tool_call_id for call in self._after(activation))):
            return []
        return [call for call in around if activation.subject in ("", call.name)] or None

    def _after(self, activation: Activation) -> list[Call]:
        calls = self._by_name.get(activation.subject, [])
        first = bisect_left(calls, activation.position, key=self._sent_at.__getitem__)
        return calls[first : first + _CANDIDATES]

    def _has_thought(self, activation: Activation, call: Call) -> bool:
        """Whether a model was called between the two, so that the call is a new proposal."""
        following = bisect_right(self._thoughts, activation.position)
        return following < len(self._thoughts) and self._thoughts[following] < self._sent_at[call]

    def _unexamined(self, activation: Activation) -> Iterator[tuple[Call, bool | None]]:
        """The next calls that its guardrail did not examine, and whether each has its arguments."""
        for call in self._after(activation):
            if (activation.name, call) not in self._examined:
                yield call, _has_arguments(activation, call)

    def _following(self, activation: Activation) -> Call | None:
        target = activation.facts.target
        if target == "tool_result" or (target == "unknown" and not activation.subject):
            return None
        calls = list(self._unexamined(activation))
        same = (call for call, is_same in calls if is_same)
        possible = (call for call, is_same in calls if is_same is None or not activation.holds)
        near = (call for call in possible if not self._has_thought(activation, call))
        return next(same, None) or next(near, None)

    def _same_again(self, activation: Activation) -> Call | None:
        """The very call that was refused, made anew where the guardrail did not see it."""
        if activation.facts.target != "tool_arguments":
            return None
        call = next((call for call, is_same in self._unexamined(activation) if is_same), None)
        if call:
            self._examined.add((activation.name, call))
        return call
