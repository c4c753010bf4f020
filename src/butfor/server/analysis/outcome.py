"""What lists and incidents need of an explanation, for a small part of the work."""

from dataclasses import dataclass

from butfor.server.analysis.baselines import Baselines
from butfor.server.analysis.causes.verdict import has_cause, reach_verdict
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.findings import findings_of
from butfor.server.model.explanation import FinalState, Finding
from butfor.server.model.task import Task


@dataclass(frozen=True, slots=True)
class Outcome:
    root_cause: Finding | None
    final_states: list[FinalState]  # of its actions, each once
    baselines: int


def outcome_of(task: Task, baselines: Baselines, effects: ToolEffects) -> Outcome:
    case = baselines.case(task, effects)
    root_cause = findings_of(case, reach_verdict(case).causes)[0] if has_cause(case) else None
    states = dict.fromkeys(state for state, _ in case.states.values())
    return Outcome(root_cause, list(states), len(baselines.tasks))
