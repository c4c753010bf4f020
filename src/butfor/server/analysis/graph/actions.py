"""The stages of each action, joined by its id, and its final state."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from butfor.contract import attributes
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.values import canonical, leaves, numbers_of
from butfor.server.model.explanation import FinalState
from butfor.server.model.task import Observation

DEFAULT_DEADLINE_SECONDS = 300


@dataclass(slots=True, eq=False)
class StagedAction:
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
        return float(min(numbers_of(self.detail(attribute)), default=default))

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
    def attempts(self) -> list[Step]:
        """An action recorded as one span, with no stages, is its own attempt."""
        is_bare = self._stages.keys() == {""} and self.steps[0].span.kind == "action"
        return self.steps[:1] if is_bare else self.stage("execute")

    @property
    def decisions(self) -> list[Step]:
        return self.stage("authorize")

    @property
    def claims(self) -> list[Step]:
        return [step for step in self.steps if step.detail(attributes.CLAIM)]


def staged_actions(steps: list[Step]) -> list[StagedAction]:
    actions: dict[str, StagedAction] = {}
    for step in steps:
        if action_id := step.detail(attributes.ACTION_ID):
            actions.setdefault(action_id, StagedAction(action_id)).add(step)
    return list(actions.values())


def outcome_of(attempt: Step) -> str:
    """committed, rejected or unknown."""
    plainly_ok = attempt.span.status == "ok" and attempt.detail(attributes.EXECUTION_TRANSPORT) in ("", "ok")
    return attempt.detail(attributes.EXECUTION_OUTCOME) or ("committed" if plainly_ok else "unknown")


def _same(expected: Any, found: Any) -> bool:
    if isinstance(expected, str) and isinstance(found, str):
        return expected == found
    return canonical(expected) == canonical(found)


def wrong_fields(action: StagedAction, records: list[Any]) -> list[tuple[str, Any, Any]]:
    """The path, expected value and observed value of each field that is not as it should be."""
    expected = list(leaves(action.evidence(attributes.ACTION_EXPECTED)))
    observed = [{leaf.path: leaf.value for leaf in leaves(record)} for record in records]
    return [
        (leaf.path, leaf.value, record.get(leaf.path))
        for record in observed
        for leaf in expected
        if not _same(leaf.value, record.get(leaf.path))
    ]


def _state_shown(action: StagedAction, records: list[Any]) -> FinalState:
    expected = action.number(attributes.ACTION_EXPECTED_COUNT, 1)
    if expected and not records:
        return "absent"
    if expected and len(records) > expected:
        return "duplicated"
    return "confirmed" if len(records) == expected and not wrong_fields(action, records) else "mismatch"


def final_state(
    action: StagedAction, observations: Sequence[Observation]
) -> tuple[FinalState, Observation | None]:
    attempts = action.attempts
    last = (attempts or action.steps)[-1].span
    grace = action.number(attributes.ACTION_DEADLINE, DEFAULT_DEADLINE_SECONDS)
    deadline = last.end_ns + int(grace * 1e9)
    state: FinalState = "unverified"
    decisive = None
    for observation in sorted(observations, key=lambda observation: observation.observed_ns):
        if observation.action_id != action.id or (attempts and observation.observed_ns < last.start_ns):
            continue
        if state == "confirmed" and observation.observed_ns > deadline:
            break
        state, decisive = _state_shown(action, observation.records), observation
        if state in ("absent", "mismatch") and observation.observed_ns < deadline:
            state = "pending"
    return state, decisive
