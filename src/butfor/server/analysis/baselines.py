"""The good runs that a task is compared with."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.verdict import raises_alarm
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.lazy import lazy
from butfor.server.analysis.norms import ENOUGH_RUNS, Norms
from butfor.server.analysis.wording import counted
from butfor.server.model.explanation import BaselineKind
from butfor.server.model.signals import Merit
from butfor.server.model.task import Task

# With fewer runs of the same release than this, habits would be too thin to go by.
ENOUGH_OF_RELEASE = 10

Standing = Literal["known_good", "presumed_good", "unfit"]


@dataclass(frozen=True)
class Baselines:
    tasks: list[Task]
    kind: BaselineKind
    reason: str
    neighbours: Sequence[Task] = ()  # all the good runs at hand, of which `tasks` were chosen

    @property
    def trace_ids(self) -> list[str]:
        return [task.trace_id for task in self.tasks]

    def case(self, task: Task, effects: ToolEffects) -> Case:
        """What the runs have in common is worked out once for all the tasks that are none of them."""
        if task.trace_id in self._own_ids:
            return Case(task, self._norms_without(task.trace_id, effects))
        if (norms := self._shared.get(declared := frozenset(effects.declared.items()))) is None:
            norms = self._shared[declared] = self._norms_without("", effects)
        return Case(task, norms)

    @lazy
    def _own_ids(self) -> frozenset[str]:
        return frozenset(self.trace_ids)

    @lazy
    def _shared(self) -> dict[Hashable, Norms]:
        return {}

    def _norms_without(self, trace_id: str, effects: ToolEffects) -> Norms:
        others = [graph_of(other) for other in self.tasks if other.trace_id != trace_id]
        return Norms(others, effects, neighbours=list(map(graph_of, self.neighbours)))


def named_baselines(tasks: Sequence[Task]) -> Baselines:
    if not tasks:
        return Baselines([], "none", "No run was named to compare with.")
    return Baselines(list(tasks), "named", f"Compared with the {counted(len(tasks), 'run')} that you named.")


def _is_confirmed(case: Case) -> bool:
    return bool(case.states) and all(state == "confirmed" for state, _ in case.states.values())


def _standing(case: Case) -> Standing:
    if case.task.review == "good":
        return "known_good"
    return "unfit" if raises_alarm(case) else "known_good" if _is_confirmed(case) else "presumed_good"


def standings(
    candidates: Sequence[Task], effects: ToolEffects, vetted: Mapping[str, Standing] | None = None
) -> dict[str, Standing]:
    """Scores and feedback that would leave too few runs are set aside, or they would blind the detectors."""
    sound = [
        task
        for task in candidates
        if task.review == "good" or (task.review is None and graph_of(task).is_finished)
    ]
    approved = [task for task in sound if not _is_ruled_out(task)]
    found = _examined(approved, effects, vetted or {})
    if sum(one != "unfit" for one in found.values()) < ENOUGH_RUNS <= len(sound) - len(approved):
        found = _examined(sound, effects, vetted or {})
    return {task.trace_id: found.get(task.trace_id, "unfit") for task in candidates}


def _is_ruled_out(task: Task) -> bool:
    return task.merit.rules_out and task.review is None


def _examined(tasks: list[Task], effects: ToolEffects, vetted: Mapping[str, Standing]) -> dict[str, Standing]:
    """Each against what most of them do, so that a few bad ones cannot set the norm."""
    norms = Norms([graph_of(task) for task in tasks], effects, unvetted=True)
    return {task.trace_id: vetted.get(task.trace_id) or _standing(Case(task, norms)) for task in tasks}


def _by_release(task: Task, tasks: list[Task]) -> tuple[list[Task], str]:
    release = task.traces[0].release
    same = [other for other in tasks if other.traces[0].release == release]
    if not release:
        return tasks, ""
    if len(same) >= min(ENOUGH_OF_RELEASE, len(tasks)):
        return same, f" All are of the same release, {release}."
    return tasks, f" Release {release} has too few good runs, so other releases count."


def _by_merit(tasks: list[Task]) -> tuple[list[Task], str]:
    """Passes and good ratings count after a person's mark, and alone once they leave enough runs."""
    ranked = sorted(tasks, key=lambda task: (task.review != "good", -task.merit.rank))
    endorsed = [task for task in ranked if task.merit.rank]
    grounds = [
        *(["passed evaluations"] if any(task.merit.has_passed for task in endorsed) else []),
        *(["got a good rating"] if any(task.merit.feedback == "good" for task in endorsed) else []),
    ]
    if not endorsed:
        return tasks, ""
    preferred = [task for task in ranked if task.merit.rank or task.review == "good"]
    chosen = preferred if len(preferred) >= ENOUGH_OF_RELEASE else ranked
    return chosen, f" Preferred: {counted(len(endorsed), 'run')} that {' or '.join(grounds)}."


def _left_out(candidates: Sequence[Task], passed_over: Sequence[Merit]) -> str:
    merits = [*passed_over, *(task.merit for task in candidates if task.review is None)]
    failed = sum(merit.has_failed for merit in merits)
    disliked = sum(merit.rules_out for merit in merits) - failed
    parts = [
        *([f"{counted(failed, 'run')} that failed an evaluation"] if failed else []),
        *([f"{counted(disliked, 'run')} with bad feedback"] if disliked else []),
    ]
    return f" Left out: {' and '.join(parts)}." if parts else ""


def _overruled(tasks: Sequence[Task]) -> str:
    needed = sum(map(_is_ruled_out, tasks))
    marked = sum(task.merit.rules_out for task in tasks) - needed
    parts = [
        *([f"{counted(marked, 'run')} marked good"] if marked else []),
        *([f"{counted(needed, 'run')}, since too few others are left"] if needed else []),
    ]
    return f" Kept despite a failed evaluation or bad feedback: {' and '.join(parts)}." if parts else ""


def choose_baselines(
    task: Task,
    candidates: Sequence[Task],
    effects: ToolEffects,
    vetted: Mapping[str, Standing] | None = None,
    passed_over: Sequence[Merit] = (),
) -> Baselines:
    """Candidates that are `vetted` already are not examined again.

    `passed_over` are of runs that would be candidates but for their scores or feedback.
    """
    workflow = task.traces[0].workflow
    others = [other for other in candidates if other.trace_id != task.trace_id]
    standing = standings(others, effects, vetted)
    neighbours = [other for other in others if standing[other.trace_id] != "unfit"]
    left_out = "" if any(map(_is_ruled_out, neighbours)) else _left_out(others, passed_over)
    if not neighbours:
        why = "has no other run yet" if not others else "has no other run that ended without a fault"
        return Baselines([], "none", f"There is nothing to compare with: {workflow} {why}.{left_out}")
    known = [other for other in neighbours if standing[other.trace_id] == "known_good"]
    is_known = len(known) >= min(ENOUGH_RUNS, len(neighbours))
    tasks, release = _by_release(task, known if is_known else neighbours)
    tasks, preferred = _by_merit(tasks)
    notes = release + preferred + left_out + _overruled(tasks)
    runs = f"{counted(len(tasks), 'run')} of {workflow}"
    if is_known:
        reason = f"Compared with {runs} known to be good: marked so, or with every action confirmed."
        return Baselines(tasks, "known_good", reason + notes, neighbours)
    reason = f"Compared with {runs} presumed good: no error, no finding and no bad mark."
    return Baselines(tasks, "presumed_good", reason + notes, neighbours)
