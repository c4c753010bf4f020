"""What a task asked of tools: from tool spans, from staged actions, or from the model's messages alone."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, Literal

from butfor.contract import attributes
from butfor.contract.jsontext import decoded
from butfor.contract.kinds import Effect
from butfor.redaction.rule import REDACTED
from butfor.server.analysis.graph.actions import StagedAction, outcome_of
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.values import Leaf, canonical, leaves
from butfor.server.analysis.lazy import lazy
from butfor.server.model.capture import has_stand_in
from butfor.server.model.content import Content, Part

# `unknown` may or may not have taken effect. `held` was never sent: it was denied or awaits approval.
Outcome = Literal["done", "failed", "unknown", "held"]

_NO_ANSWER = (
    *("timeout", "timed out", "time-out", "timedout", "deadline"),
    *("no response", "no answer", "did not answer"),
    *("connection reset", "connectionreset", "econnreset", "broken pipe", "disconnected", "hang up"),
    *("connection aborted", "connection closed", "connection lost", "bad gateway"),
)


@dataclass(eq=False)
class Call:
    name: str
    step: Step  # the span that a finding points at
    arguments: Any
    proposed: Any = None  # what the model asked for, where a tool span shows what was sent
    proposer: Step | None = None  # the model call that asked
    outcome: Outcome = "held"
    error: str = ""
    result: Any = None
    result_step: Step | None = None
    annotated: Effect | None = None
    action: StagedAction | None = None

    @property
    def position(self) -> int:
        return self.step.position

    @lazy
    def leaves(self) -> list[Leaf]:
        return list(leaves(self.arguments))

    @lazy
    def sent(self) -> list[Leaf]:
        """The arguments as they left the application."""
        normalized = self.action and self.action.arguments("normalize")
        return list(leaves(normalized)) if normalized else self.leaves

    @lazy
    def values(self) -> dict[str, str]:
        return {leaf.path: canonical(leaf.value) for leaf in self.leaves}

    @lazy
    def request(self) -> tuple[str, frozenset[tuple[str, str]]]:
        """Equal for two calls that ask for the same thing."""
        return self.name, frozenset(self.values.items())

    @lazy
    def has_secret(self) -> bool:
        return any(leaf.value == REDACTED or has_stand_in(leaf.value) for leaf in self.leaves)

    def answer(self, result: Any, step: Step, error: str = "") -> None:
        self.result, self.result_step = decoded(result), step
        self.error = error or error_in(self.result)
        if not self.error:
            self.outcome = "done"
        else:
            self.outcome = "unknown" if any(map(self.error.lower().__contains__, _NO_ANSWER)) else "failed"


def error_in(result: Any) -> str:
    """Many tools return their failure instead of raising it."""
    if isinstance(result, str):
        return result[:300] if result[:40].lower().startswith(("error", "an error occurred")) else ""
    if not isinstance(result, dict):
        return ""
    refused = result.get("isError") is True or result.get("success") is False or result.get("ok") is False
    if result.get("error") or refused:
        return str(result.get("error") or result.get("message") or "the result reports a failure")[:300]
    return ""


def hinted_effects(content: Content) -> dict[str, Effect]:
    """By tool, as the annotations of its definition say."""
    hints = ((one.name, one.annotations.get("readOnlyHint")) for one in content.tool_definitions)
    return {
        name: "read" if read_only else "write" for name, read_only in hints if isinstance(read_only, bool)
    }


@dataclass(slots=True)
class _Collector:
    calls: list[Call] = field(default_factory=list)
    earlier: list[Call] = field(default_factory=list)
    by_id: dict[str, Call] = field(default_factory=dict)
    waiting: defaultdict[str, deque[Call]] = field(default_factory=lambda: defaultdict(deque))
    hints: dict[str, Effect] = field(default_factory=dict)

    def note(self, part: Part, step: Step, among: list[Call]) -> Call:
        call = Call(str(part.get("name") or "a tool"), step, decoded(part.get("arguments")))
        among.append(call)
        if part.get("id"):
            self.by_id[str(part["id"])] = call
        return call

    def read_messages(self, step: Step) -> None:
        if step.content.tool_definitions:
            self.hints |= hinted_effects(step.content)
        for part in (part for message in step.content.input_messages for part in message.parts):
            if part.get("type") == "text":
                continue
            call = self.by_id.get(str(part.get("id")))
            if part.get("type") == "tool_call" and part.get("id") and call is None:
                self.note(part, step, self.earlier)
            elif part.get("type") == "tool_call_response" and call and call.result is None:
                if call.result_step is None:
                    call.answer(part.get("response"), step)
                else:
                    call.answer(part.get("response"), call.result_step, call.error)
        if step.span.kind == "llm":
            for part in (part for message in step.content.output_messages for part in message.parts):
                if part.get("type") == "tool_call":
                    call = self.note(part, step, self.calls)
                    call.proposer = step
                    self.waiting[call.name].append(call)

    def proposal_for(self, step: Step) -> Call | None:
        named = self.by_id.get(step.span.tool_call_id)
        if named and named.result_step is None and named.step.span.kind == "llm":
            return named
        queue = self.waiting[step.name]
        while queue and (queue[0].step.span.kind == "tool" or queue[0].result_step):
            queue.popleft()
        return queue.popleft() if queue else None

    def read_tool(self, step: Step) -> None:
        span, call = step.span, self.proposal_for(step)
        if call is None:
            call = Call(step.name, step, None)
            self.calls.append(call)
        if span.tool_call_id:
            self.by_id[span.tool_call_id] = call
        call.name, call.step, call.annotated = step.name, step, span.effect
        if step.content.input is not None:
            call.proposed, call.arguments = call.arguments, step.content.input
        if span.status != "paused":
            call.answer(step.content.output, step, (span.error or "failed") if span.status == "error" else "")


def _action_call(action: StagedAction) -> Call:
    """Of several proposals, the one that counts is the last before anything was sent."""
    sent_at = action.attempts[0].position if action.attempts else action.steps[-1].position + 1
    proposals = action.stage("propose")
    first = next(
        (step for step in reversed(proposals) if step.position < sent_at), (proposals or action.steps)[0]
    )
    proposed = first.content.evidence.get(attributes.ACTION_ARGUMENTS)
    arguments = proposed or action.sent_arguments or first.content.input
    call = Call(action.name, first, arguments, action=action)
    call.annotated = "read" if action.detail(attributes.ACTION_EFFECT) == "read" else "write"
    if outcomes := {outcome_of(attempt) for attempt in action.attempts}:
        call.outcome = "done" if "committed" in outcomes else "unknown" if "unknown" in outcomes else "failed"
        last = action.attempts[-1]
        receipt = last.detail(attributes.EXECUTION_RECEIPT)
        call.result = last.content.output or ({"receipt": receipt} if receipt else None)
        call.result_step, call.error = last, last.span.error
    return call


def _tools_of(actions: list[StagedAction], steps: list[Step]) -> set[Step]:
    """The tool spans that only wrap an action, or carry out one of its attempts."""
    attempts = {attempt for action in actions for attempt in action.attempts}
    wrappers = {action.steps[0].parent for action in actions}
    return {
        step
        for step in steps
        if step.span.kind == "tool"
        and (step in wrappers or step.parent in attempts or step.detail(attributes.ACTION_ID))
    }


def collect_calls(steps: list[Step], actions: list[StagedAction]) -> tuple[list[Call], list[Call]]:
    """The task's own calls in order, and those of earlier turns that its messages quote."""
    collector = _Collector()
    for step in steps:
        if step.span.kind == "tool":
            collector.read_tool(step)
        else:
            collector.read_messages(step)
    covered, staged = _tools_of(actions, steps), {action.name for action in actions}
    calls = [
        call
        for call in collector.calls
        if call.step not in covered
        and (call.step.span.kind == "tool" or (call.result_step and call.name not in staged))
    ]
    for call in calls:
        call.annotated = call.annotated or collector.hints.get(call.name)
    calls += map(_action_call, actions)
    return sorted(calls, key=lambda call: call.position), collector.earlier
