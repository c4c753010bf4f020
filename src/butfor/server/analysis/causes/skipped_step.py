"""A write made without a step that good runs always take before it."""

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.analysis.causes.versions import blame_change
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST
from butfor.server.model.explanation import Statement

# An order of steps is loose by nature, so it takes this many runs without an exception to call it a rule.
_RULE = 8


def _only_supplies_values(case: Case, call: Call, name: str) -> bool:
    """A look-up is not needed by a run that had the values from elsewhere."""
    habits = (case.norms.habit(call.name, argument.leaf.field) for argument in case.graph.arguments(call))
    return any(habit and habit.example.holder == name for habit in habits)


def detect(case: Case) -> Signs:
    if not case.graph.is_whole:
        return
    first_writes = {call.name: call for call in reversed(case.sent_writes())}
    taken = case.graph.preparations
    for call in first_writes.values():
        callers = case.norms.callers(call.name)
        for name, steps in case.norms.preparations(call.name).items():
            is_habit = len(steps) >= max(ENOUGH_RUNS, MOST * len(callers))
            if not is_habit or case.norms.is_precedent(len(callers) - len(steps)):
                continue
            if name in taken and taken[name].position <= call.position:
                continue
            is_check = steps[0].span.kind not in ("retrieval", "memory") and not _only_supplies_values(
                case, call, name
            )
            is_routine = len(steps) >= max(_RULE, MOST * len(case.norms.runs))
            weight = (Weight.CERTAIN if is_check else Weight.LIKELY) if is_routine else Weight.POSSIBLE
            runs = wording.good_runs(len(steps), len(callers))
            summary = f"The agent called {call.name} without {name}, which came first in {runs}."
            evidence = [Statement(f"A good run's {name}.", steps[0].ref)]
            suspicion = Suspicion(weight, "model_error", "skipped_step", call.step, summary, evidence)
            suspicion.missing_step = name
            yield blame_change(case, suspicion)
