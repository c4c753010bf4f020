"""A write made without a step that good runs always take before it."""

from collections import defaultdict
from itertools import islice

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.versions import blame_change
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST, Norms
from butfor.server.model.explanation import Statement

SKIPPED_STEP = Fault("skipped_step", "{subject} was called without {missing} first")

# An order of steps is loose by nature, so it takes this many runs without an exception to call it a rule.
_RULE = 8
_MOST_NAMES = 50


def _only_supplies_values(case: Case, call: Call, name: str) -> bool:
    """A look-up is not needed by a run that had the values from elsewhere."""
    habits = (case.norms.habit(call.name, argument.leaf.field) for argument in case.graph.arguments(call))
    return any(habit and habit.example.holder == name for habit in habits)


def _usual_steps(norms: Norms, tool: str) -> dict[str, list[Step]]:
    """By name, the steps that good runs take before they first call the tool, one from each run."""
    callers, found = norms.callers(tool), defaultdict(list)
    for run, calls in callers.items():
        for name, step in islice(run.preparations.items(), _MOST_NAMES):
            if name != tool and step.position <= calls[0].position:
                found[name].append(step)
    return {
        name: steps
        for name, steps in found.items()
        if len(steps) >= max(ENOUGH_RUNS, MOST * len(callers))
        and not norms.is_precedent(len(callers) - len(steps), minority=0.1)
    }


def _skipped(case: Case, call: Call, name: str, steps: list[Step]) -> Suspicion:
    is_check = steps[0].span.kind not in ("retrieval", "memory") and not _only_supplies_values(
        case, call, name
    )
    is_routine = len(steps) >= max(_RULE, MOST * len(case.norms.runs))
    weight = (Weight.CERTAIN if is_check else Weight.LIKELY) if is_routine else Weight.POSSIBLE
    callers = list(case.norms.callers(call.name))
    runs = wording.good_runs(len(steps), len(callers))
    summary = f"The agent called {call.name} without {name}, which came first in {runs}."
    evidence = [Statement(f"A good run took the step {name} here.", steps[0].ref)]
    suspicion = Suspicion(
        weight, "model_error", SKIPPED_STEP, call.step, summary, evidence, missing_step=name
    )
    return blame_change(case, suspicion, callers)


def detect(case: Case) -> Signs:
    graph = case.graph
    first_writes = {call.name: call for call in reversed(case.sent_writes())} if graph.is_whole else {}
    in_earlier_turns = {call.name for call in graph.earlier_calls}
    for call in first_writes.values():
        for name, steps in case.norms.once(_usual_steps, call.name).items():
            taken = graph.preparations.get(name)
            if name not in in_earlier_turns and (taken is None or taken.position > call.position):
                yield _skipped(case, call, name, steps)


DETECTOR = Detector(detect, precedence=160)
