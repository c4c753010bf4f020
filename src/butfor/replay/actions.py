"""An action's decision and attempts, answered from the record. Its function is never called for a write."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.replay.calls import unanswered
from butfor.replay.rebuilding import rebuilt, recorded_error, result_type
from butfor.replay.record import Record, exactly, same_arguments
from butfor.replay.state import State, permitted, quoted
from butfor.replay.writes import stand_in
from butfor.sdk.actions.attempts import Attempt
from butfor.sdk.actions.decisions import Decision
from butfor.sdk.actions.run import ActionRun


@dataclass(slots=True)
class _Match:
    arguments: dict[str, Any]
    span_id: str
    recorded: TrajectoryStep | None
    had_keys: list[bool] = field(default_factory=list)  # for each attempt so far
    is_decision_assumed: bool = False

    @property
    def next_attempt(self) -> dict[str, Any] | None:
        attempts = self.recorded.attempts if self.recorded else []
        return attempts[len(self.had_keys)] if len(self.had_keys) < len(attempts) else None


def _first_decision(step: TrajectoryStep | None) -> dict[str, Any] | None:
    """The policy's. A person may have made another later, or a guardrail kept it from being asked."""
    first = next(iter(step.earlier_decisions), step.decision) if step else None
    return None if first and first.get("guardrail") else first


class Actions:
    def __init__(self, state: State, record: Record) -> None:
        self._state, self._record = state, record
        self._matches: dict[str, _Match] = {}

    def _match(self, run: ActionRun[Any]) -> _Match:
        if run.id not in self._matches:
            arguments, function = run._evidence.disclosure.arguments(run.arguments), run._declaration.function
            take = self._record.take_or_repeat if _reads(run) else self._record.take
            found = take(self._recorded(run), lambda one: same_arguments(arguments, one.input, function))
            self._matches[run.id] = _Match(arguments, f"{run._origin.span_id:016x}", found)
        return self._matches[run.id]

    def _recorded(self, run: ActionRun[Any]) -> list[TrajectoryStep]:
        return self._record.named("action", run.name)

    async def decision(self, run: ActionRun[Any], ask: Callable[[], Awaitable[object]]) -> object:
        match = self._match(run)
        if self._state.policy == "live":
            with permitted():
                return await ask()
        if made := _first_decision(match.recorded):
            return Decision(
                made["outcome"],
                made.get("reason"),
                id=made.get("id") or f"dec-{uuid.uuid4().hex}",
                approver=made.get("approver"),
                prerequisites=made.get("prerequisites"),
            )
        if (made := next(filter(None, map(_first_decision, self._recorded(run))), None)) is None:
            self._state.note(
                "asked_policy", f"The record has no decision on {run.name}, so its policy was asked."
            )
            return await ask()
        match.is_decision_assumed = True
        self._state.note(
            "assumed_decision",
            f"The policy was not asked about {run.name} with {quoted(match.arguments)}. "
            f"Its decision on another call, {made['outcome']}, was assumed. To ask it, use --policy live.",
        )
        return Decision(
            made["outcome"], "Assumed from the decision on another call; the policy was not asked."
        )

    async def attempt(
        self, run: ActionRun[Any], attempt: Attempt, act: Callable[[], Awaitable[Any]], is_queueing: bool
    ) -> Any:
        state, match = self._state, self._match(run)
        recorded, annotation = match.next_attempt, result_type(run._declaration.function)
        match.had_keys.append(run.idempotency_key is not None)
        if is_queueing:
            if recorded is None or recorded["transport"] != "queued":
                match.recorded = None
                state.note("stood_in", f"{run.name} was put on a queue, unlike the record. Nothing was sent.")
            attempt.queued()
            return None
        if match.recorded is not None and recorded is not None:
            return rebuilt(self._as_recorded(match.recorded, recorded, attempt), annotation)
        if not _reads(run):
            declared = run._declaration.options.get("stand_in")
            return rebuilt(
                stand_in(state, run.name, match.arguments, self._recorded(run), declared), annotation
            )
        if not state.may_read_live(run.name):
            state.stop(
                "no_answer", unanswered(f"action {run.name}", match.arguments, self._recorded(run), True)
            )
        state.has_diverged = True
        state.note("live_read", f"The record had no answer for the action {run.name}, so it was read live.")
        with permitted():
            return await act()

    def _as_recorded(self, step: TrajectoryStep, recorded: dict[str, Any], attempt: Attempt) -> Any:
        attempt.transport, attempt.outcome = recorded["transport"], recorded["outcome"]
        attempt.receipt = recorded.get("receipt")
        if recorded.get("error") or recorded["transport"] in ("timeout", "error"):
            unnamed = (
                "TimeoutError: no answer" if recorded["transport"] == "timeout" else "ConnectionError: failed"
            )
            raise recorded_error(recorded.get("error") or unnamed)
        if "output" in step.unrecorded:
            self._state.make_do_with(step.output, f"what the action {step.name} gave")
        return exactly(step, step.output)

    def reconcile(self, trajectory: Trajectory) -> None:
        """The recorded final state holds only for an action that was sent just as it was then."""
        for match in list(self._matches.values()):
            if (step := trajectory.step_of(match.span_id)) is None:
                continue
            if match.is_decision_assumed and (decision := _first_decision(step)):
                decision["assumed"] = True
            if (old := match.recorded) and match.had_keys == [
                bool(a.get("idempotency_key")) for a in old.attempts
            ]:
                step.final_state = old.final_state


def _reads(run: ActionRun[Any]) -> bool:
    return run._declaration.options.get("effect") == "read"
