"""An amount or an identifier that did not come from where good runs take it."""

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.versions import blame_change, changes
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.task_graph import TaskGraph
from butfor.server.analysis.norms import ENOUGH_RUNS, Habit, Norms
from butfor.server.model.explanation import Statement

WRONG_ARGUMENT = Fault("wrong_argument", "{subject} took {argument} from {detail}")
UNSUPPORTED_ARGUMENT = Fault(
    "unsupported_argument", "{subject} was called with {argument} that has no source"
)

# Without the usual source at hand to show the right value, it takes a firmer habit to call one wrong.
_FIRM_HABIT = 5


def _witnesses(
    norms: Norms, tool: str, field: str, habit: frozenset[str], own: tuple[str, ...]
) -> list[TaskGraph]:
    """The runs that tell the habit apart from this run's choice. In the others, both gave the same value."""
    return [
        run
        for run, passed in norms.arguments(tool, field).items()
        if any(habit.intersection(a.places) and set(own).isdisjoint(a.places) for a in passed)
    ]


def _weigh(
    case: Case, argument: Argument, habit: Habit, has_usual: bool, witnesses: list[TaskGraph]
) -> Weight:
    has_precedent = case.norms.is_precedent(habit.exceptions[argument.place])
    if has_precedent or habit.runs < ENOUGH_RUNS or not (argument.source or case.graph.shows_all_inputs):
        return Weight.POSSIBLE
    if len(case.peers) < ENOUGH_RUNS:
        return Weight.LIKELY
    if not (argument.source or argument.calculation) or argument.factor != 1:
        return Weight.CERTAIN if has_usual or habit.runs >= _FIRM_HABIT else Weight.LIKELY
    if not has_usual or habit.example.kind == "user":
        return Weight.POSSIBLE
    # A value with a source of its own may be right for this case, unless only a new version chooses it.
    return Weight.CERTAIN if len(witnesses) >= ENOUGH_RUNS and changes(case, witnesses) else Weight.LIKELY


def _origin(argument: Argument) -> str:
    if argument.calculation:
        return f", which is {argument.calculation.formula}"
    if argument.source is None:
        return ", which appears nowhere in the run"
    return f"{' from' if argument.factor == 1 else ', which is'} {wording.source_text(argument)}"


def _against_habit(case: Case, call: Call, argument: Argument, habit: Habit) -> Suspicion:
    path, source, example = argument.leaf.path, argument.source, habit.example
    usual = case.graph.latest_at(example.place, call.position)
    is_single = usual is not None and len(usual.tokens) == 1
    here = f" ({wording.shown(usual.text)} here)" if usual and is_single else ""
    summary = (
        f"The agent called {call.name} with {wording.setting(argument)}{_origin(argument)}; "
        f"good runs use {example.general_description}{here}."
    )
    evidence = [habit_statement(habit, path)]
    if usual:
        evidence.append(Statement(f"In this run, that was {wording.shown(usual.text)}.", usual.step.ref))
    witnesses = case.norms.once(_witnesses, call.name, argument.leaf.field, habit.places, argument.places)
    weight = _weigh(case, argument, habit, usual is not None, witnesses)
    suspicion = Suspicion(weight, "model_error", WRONG_ARGUMENT, call.step, summary, evidence, argument=path)
    suspicion.source, suspicion.subject = source.step.ref if source else None, call.name
    place = f"the wrong place in {source.whole}" if source and argument.factor == 1 else ""
    suspicion.detail = place or ("a source in another unit" if source else "no source in the run")
    if source or argument.calculation:
        return blame_change(case, suspicion, witnesses)
    # Nothing shows that a new version asked for a value that stands nowhere in the run.
    suspicion.witnesses = witnesses
    return suspicion


def habit_statement(habit: Habit, path: str) -> Statement:
    runs = wording.capitalized(wording.good_runs(habit.runs, habit.out_of))
    return Statement(f"{runs} took {path} from {habit.example.general_description}.", habit.example.step.ref)


def _suspect(case: Case, call: Call, argument: Argument) -> Suspicion | None:
    field, path = argument.leaf.field, argument.leaf.path
    habit = case.norms.habit(call.name, field)
    if (not habit and case.norms.callers(call.name)) or not argument.is_exact:
        return None
    if habit:
        is_constant = case.norms.values(call.name, field)[argument.key] >= habit.runs
        is_usual = is_constant or argument.is_from(habit.places)
        return None if is_usual else _against_habit(case, call, argument, habit)
    if argument.source or argument.calculation or not case.graph.shows_all_inputs:
        return None
    summary = f"The agent called {call.name} with {wording.setting(argument)}{_origin(argument)}."
    return Suspicion(Weight.POSSIBLE, "model_error", UNSUPPORTED_ARGUMENT, call.step, summary, argument=path)


def detect(case: Case) -> Signs:
    for call in case.sent_writes():
        suspicions = (_suspect(case, call, argument) for argument in case.arguments(call))
        yield from filter(None, suspicions)


DETECTOR = Detector(detect, precedence=130)
