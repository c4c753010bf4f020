"""The stages of each action, joined by its id, and its final state."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from butfor.contract import attributes
from butfor.contract.jsontext import decoded
from butfor.server.analysis.graph.postcondition import Judgement, judge
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.lazy import lazy
from butfor.server.model.capture import lost
from butfor.server.model.explanation import FinalState
from butfor.server.model.task import Expectation, Observation
from butfor.server.model.time import SECOND

DEFAULT_DEADLINE_SECONDS = 300
MAX_DEADLINE_SECONDS = 366 * 86_400


@dataclass(eq=False)
class StagedAction:
    """Its steps are all added before anything is asked of it."""

    id: str
    steps: list[Step] = field(default_factory=list)
    _stages: dict[str, list[Step]] = field(default_factory=dict)

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self._stages.setdefault(step.detail(attributes.ACTION_STAGE), []).append(step)

    def stage(self, name: str) -> list[Step]:
        return self._stages.get(name, [])

    def detail(self, attribute: str) -> str:
        return next((value for step in self.steps if (value := step.detail(attribute))), "")

    def number(self, attribute: str, default: int) -> float:
        try:
            number = float(self.detail(attribute))
        except ValueError:
            return default
        return number if math.isfinite(number) and number >= 0 else default

    def arguments(self, stage: str) -> Any:
        steps = self.stage(stage)
        return steps[-1].content.evidence.get(attributes.ACTION_ARGUMENTS) if steps else None

    def evidence(self, attribute: str) -> Any:
        found = (step.content.evidence.get(attribute) for step in self.steps)
        return next((value for value in found if value is not None), None)

    @property
    def name(self) -> str:
        return self.detail(attributes.ACTION_NAME) or self.steps[0].span.name

    @property
    def sent_arguments(self) -> Any:
        found = map(self.arguments, ("execute", "intent", "normalize"))
        return next((a for a in found if a is not None), self.evidence(attributes.ACTION_ARGUMENTS))

    @property
    def withheld(self) -> list[str]:
        lists = (decoded(step.detail(attributes.ACTION_WITHHELD)) for step in self.steps)
        return sorted({str(name) for names in lists if isinstance(names, list) for name in names})

    @property
    def sender_withholds_arguments(self) -> bool:
        return not set(attributes.LOOKUP_VALUES.values()).issuperset(self.withheld)

    @property
    def withholds_arguments(self) -> bool:
        is_taken = any("action_arguments" in lost(step.span.details) for step in self.steps)
        return is_taken or self.sender_withholds_arguments

    @lazy
    def attempts(self) -> list[Step]:
        """An intent that nothing followed is one, and so is an action recorded as one span with no stages."""
        if self._stages.keys() == {""} and self.steps[0].span.kind == "action":
            return self.steps[:1]
        executed = self.stage("execute")
        answered = {_attempt_id(step) for step in executed} - {""}
        in_order = sorted(executed + self.stage("intent"), key=lambda step: step.position)
        # Where the sender gives no attempt ids, order pairs the two.
        paired = {
            step
            for step, following in pairwise(in_order)
            if not is_intent(following) and not (_attempt_id(step) and _attempt_id(following))
        }
        return [s for s in in_order if not (is_intent(s) and (s in paired or _attempt_id(s) in answered))]

    @property
    def decisions(self) -> list[Step]:
        return self.stage("authorize")

    @property
    def claims(self) -> list[Step]:
        return [step for step in self.steps if step.detail(attributes.CLAIM)]


class ToolAction(StagedAction):
    """Calls of a stock tool that a reconciler looks up as one: each is an attempt."""

    @property
    def name(self) -> str:
        return self.steps[0].name

    @property
    def sent_arguments(self) -> Any:
        return self.steps[-1].content.input

    @lazy
    def attempts(self) -> list[Step]:
        return self.steps


def _attempt_id(step: Step) -> str:
    return step.detail(attributes.EXECUTION_ATTEMPT_ID)


def is_intent(step: Step) -> bool:
    return step.detail(attributes.ACTION_STAGE) == "intent"


def staged_actions(steps: list[Step]) -> list[StagedAction]:
    actions: dict[str, StagedAction] = {}
    for step in steps:
        if action_id := step.detail(attributes.ACTION_ID):
            actions.setdefault(action_id, StagedAction(action_id)).add(step)
    return list(actions.values())


def tool_actions(steps: list[Step], observations: Sequence[Observation]) -> list[StagedAction]:
    """The tool calls that observations speak of, grouped as the latest of those groups them."""
    latest_first = sorted((o for o in observations if o.calls), key=lambda o: -o.observed_ns)
    free = {step.ref: step for step in steps} if latest_first else {}
    actions: dict[str, StagedAction] = {}
    for observation in latest_first:
        if observation.action_id not in actions and all(ref in free for ref in observation.calls):
            calls = sorted(map(free.pop, set(observation.calls)), key=lambda step: step.position)
            actions[observation.action_id] = ToolAction(observation.action_id, calls)
    return sorted(actions.values(), key=lambda action: action.steps[0].position)


def key_of(attempt: Step) -> str:
    return attempt.detail(attributes.EXECUTION_IDEMPOTENCY_KEY)


def transport_of(attempt: Step) -> str:
    """ok, timeout, error or queued."""
    return attempt.detail(attributes.EXECUTION_TRANSPORT) or (
        "ok" if attempt.span.status == "ok" else "error"
    )


def outcome_of(attempt: Step) -> str:
    """committed, rejected or unknown."""
    if is_intent(attempt):
        return "unknown"
    plainly_ok = attempt.span.status == "ok" and attempt.detail(attributes.EXECUTION_TRANSPORT) in ("", "ok")
    return attempt.detail(attributes.EXECUTION_OUTCOME) or ("committed" if plainly_ok else "unknown")


class Postcondition:
    """What should hold after an action, and by when. A reconciler's word outranks the spans'."""

    def __init__(self, action: StagedAction, declared: Expectation | None) -> None:
        condition = action.evidence(attributes.ACTION_CONDITION)
        self.expectation = Expectation(
            action.evidence(attributes.ACTION_EXPECTED),
            int(action.number(attributes.ACTION_EXPECTED_COUNT, 1)),
            str(condition) if condition else None,
            action.number(attributes.ACTION_DEADLINE, DEFAULT_DEADLINE_SECONDS),
        ).overruled_by(declared)
        self._arguments = action.sent_arguments
        attempts = action.attempts
        self.begun_ns = attempts[-1].span.start_ns if attempts else 0
        grace = min(self.expectation.deadline_seconds or 0, MAX_DEADLINE_SECONDS)
        ended_ns = max(step.span.end_ns for step in attempts or action.steps[-1:])
        self.deadline_ns = ended_ns + int(grace * SECOND)

    @classmethod
    def as_observed(cls, action: StagedAction, in_order: Sequence[Observation]) -> "Postcondition":
        return cls(action, next((o.expectation for o in reversed(in_order) if o.expectation), None))

    def judge(self, observation: Observation) -> Judgement:
        judgement = judge(self.expectation, observation, self._arguments)
        is_early = judgement.state in ("absent", "mismatch") and observation.observed_ns < self.deadline_ns
        return replace(judgement, state="pending") if is_early else judgement

    def settle(self, in_order: Sequence[Observation]) -> tuple[Judgement, Observation | None]:
        """The final state, and the observation that decides it."""
        current = [o for o in in_order if o.observed_ns >= self.begun_ns]
        read = [o for o in current if not o.error]
        in_time = [o for o in read if o.observed_ns <= self.deadline_ns]
        since = "since the last attempt" if in_order else "for this action"
        judgement, decisive = Judgement("unverified", f"No source of truth was read {since}."), None
        for observation in in_time[-1:] + read[len(in_time) :]:
            if judgement.state != "confirmed":
                judgement, decisive = self.judge(observation), observation
        # A source that stops answering takes back nothing that it has settled.
        if current and current[-1].error and judgement.state in ("pending", "unverified"):
            return self.judge(current[-1]), current[-1]
        return judgement, decisive


def observations_of(action: StagedAction, observations: Sequence[Observation]) -> list[Observation]:
    return sorted((o for o in observations if o.action_id == action.id), key=lambda o: o.observed_ns)


def wrong_fields(action: StagedAction, observation: Observation) -> list[tuple[str, Any, Any]]:
    """The path, expected value and observed value of each field that is not as it should be."""
    judgement = Postcondition(action, observation.expectation).judge(observation)
    return [(wrong.path, wrong.expected, wrong.found) for wrong in judgement.differences]


def fails_only_condition(action: StagedAction, observation: Observation) -> bool:
    postcondition = Postcondition(action, observation.expectation)
    postcondition.expectation = replace(postcondition.expectation, condition=None)
    return bool(postcondition.expectation.fields) and postcondition.judge(observation).state == "confirmed"


def final_state(
    action: StagedAction, observations: Sequence[Observation]
) -> tuple[FinalState, Observation | None]:
    """With the observation that shows it; an action that is `unverified` has none."""
    in_order = observations_of(action, observations)
    if not in_order:
        return "unverified", None
    judgement, decisive = Postcondition.as_observed(action, in_order).settle(in_order)
    return judgement.state, None if judgement.state == "unverified" else decisive
