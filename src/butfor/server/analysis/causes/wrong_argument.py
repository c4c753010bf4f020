"""An amount or an identifier that did not come from where good runs take it."""

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.analysis.causes.versions import blame_change, changes
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.passages import Passage
from butfor.server.analysis.graph.task_graph import TaskGraph
from butfor.server.analysis.norms import ENOUGH_RUNS, Habit
from butfor.server.model.explanation import Statement

# A value from another field than usual has a source, so it takes a firmer habit to call it wrong.
_FIRM_HABIT = 5


def _witnesses(case: Case, call: Call, argument: Argument, habit: Habit) -> list[TaskGraph]:
    """The runs that show the habit apart from this run's choice, which in the others gave the same value."""
    return [
        run
        for run, passed in case.norms.arguments(call.name, argument.leaf.field).items()
        if any(
            habit.places.intersection(a.places) and set(a.places).isdisjoint(argument.places) for a in passed
        )
    ]


def _weigh(
    case: Case, argument: Argument, habit: Habit, usual: Passage | None, witnesses: list[TaskGraph]
) -> Weight:
    source = argument.source
    if habit.runs < ENOUGH_RUNS or not case.graph.shows_all_inputs:
        return Weight.POSSIBLE
    if len(case.peers) < ENOUGH_RUNS:
        return Weight.LIKELY
    if source is None or argument.factor != 1:
        return Weight.CERTAIN if usual or habit.runs >= _FIRM_HABIT else Weight.LIKELY
    if usual is None or habit.example.kind == "user":
        return Weight.POSSIBLE
    if changes(case, witnesses):
        return Weight.CERTAIN if len(witnesses) >= ENOUGH_RUNS else Weight.LIKELY
    return Weight.CERTAIN if source.kind != "user" and len(witnesses) >= _FIRM_HABIT else Weight.LIKELY


def _against_habit(case: Case, call: Call, argument: Argument, habit: Habit) -> Suspicion:
    path, source, example = argument.leaf.path, argument.source, habit.example
    usual = case.graph.latest_at(example.place, call.position)
    origin = f"taken from {wording.source_text(argument)}" if source else "which appears nowhere in the run"
    if source and argument.factor != 1:
        origin = f"which is {wording.source_text(argument)}"
    here = f" ({wording.shown(usual.text)} here)" if usual and len(usual.tokens) == 1 else ""
    summary = (
        f"The agent called {call.name} with {wording.setting(argument)}, {origin}; "
        f"good runs use {example.general_description}{here}."
    )
    runs = wording.capitalized(wording.good_runs(habit.runs, habit.out_of))
    evidence = [Statement(f"{runs} took {path} from {example.general_description}.", example.step.ref)]
    if usual:
        evidence.append(Statement(f"In this run, that was {wording.shown(usual.text)}.", usual.step.ref))
    witnesses = _witnesses(case, call, argument, habit)
    weight = _weigh(case, argument, habit, usual, witnesses)
    suspicion = Suspicion(
        weight, "model_error", "wrong_argument", call.step, summary, evidence, argument=path
    )
    suspicion.source = source.step.ref if source else None
    return blame_change(case, suspicion, witnesses)


def _suspect(case: Case, call: Call, argument: Argument) -> Suspicion | None:
    field = argument.leaf.field
    if not argument.is_exact:
        return None
    if habit := case.norms.habit(call.name, field):
        has_precedent = case.norms.is_precedent(habit.exceptions[(argument.places or [""])[0]])
        is_constant = case.norms.values(call.name, field)[argument.key] >= habit.runs
        if not habit.places.isdisjoint(argument.places) or has_precedent or is_constant:
            return None
        return _against_habit(case, call, argument, habit)
    if argument.source or case.norms.callers(call.name) or not case.graph.shows_all_inputs:
        return None
    summary = (
        f"The agent called {call.name} with {wording.setting(argument)}, which appears nowhere in the run."
    )
    return Suspicion(
        Weight.POSSIBLE,
        "model_error",
        "unsupported_argument",
        call.step,
        summary,
        argument=argument.leaf.path,
    )


def detect(case: Case) -> Signs:
    for call in case.sent_writes():
        suspicions = (_suspect(case, call, argument) for argument in case.graph.arguments(call))
        yield from filter(None, suspicions)
