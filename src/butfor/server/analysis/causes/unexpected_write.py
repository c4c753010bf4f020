"""A write that good runs of the same request make differently, or do not make."""

from collections import Counter, defaultdict

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.versions import blame_change
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.task_graph import TaskGraph
from butfor.server.model.explanation import Statement

EXTRA_WRITE = Fault(
    "extra_write", "{subject} was called where good runs do not call it", is_plain_difference=True
)
WRONG_WRITE = Fault("wrong_write", "{subject} was called with other {argument} than in good runs")

_MOST_COMPARED = 20


def _differing(case: Case, call: Call, other: Call) -> list[Argument]:
    """Free text is never the same twice, and a field that only one call has is optional."""
    fields = {leaf.field for leaf in other.leaves}
    unordered = {(leaf.field, other.values[leaf.path]) for leaf in other.leaves}
    return [
        argument
        for argument in case.graph.arguments(call)
        if argument.leaf.field in fields
        and not argument.is_free_text
        and (argument.leaf.field, argument.key) not in unordered
    ]


def _short_lists(call: Call, other: Call) -> list[str]:
    own, theirs = (Counter(leaf.field for leaf in one.leaves) for one in (call, other))
    return [field for field in own if "[]" in field and theirs[field] and own[field] != theirs[field]]


def _varying(calls: list[list[Call]]) -> set[str]:
    """The fields on whose values most runs of the same request do not agree."""
    passed: dict[str, Counter[frozenset[str]]] = defaultdict(Counter)
    for run in calls:
        values: dict[str, set[str]] = defaultdict(set)
        for call in run:
            for leaf in call.leaves:
                values[leaf.field].add(call.values[leaf.path])
        for field, keys in values.items():
            passed[field][frozenset(keys)] += 1
    return {field for field, counts in passed.items() if 2 * max(counts.values()) <= counts.total()}


def _extra(case: Case, call: Call, runs: list[TaskGraph], made: int) -> Suspicion:
    if made:
        contrast = f"good runs of the same request call it only {wording.times(made)}"
    else:
        contrast = f"no good run {'of the same request ' if case.twins else ''}does"
    summary = f"The agent called {wording.call_text(call)}, but {contrast}."
    evidence = [Statement(f"Compared with {wording.counted(len(runs), 'good run')}.", runs[0].steps[0].ref)]
    weight = Weight.LIKELY if case.twins else Weight.POSSIBLE
    return blame_change(case, Suspicion(weight, "model_error", EXTRA_WRITE, call.step, summary, evidence))


def _wrong(case: Case, call: Call, other: Call, differing: list[Argument]) -> Suspicion:
    evidence = [Statement(f"A good run called {wording.call_text(other)}.", other.step.ref)]
    suspicion = Suspicion(Weight.LIKELY, "model_error", WRONG_WRITE, call.step, "", evidence)
    if differing:
        argument = differing[0]
        alike = [leaf for leaf in other.leaves if leaf.field == argument.leaf.field]
        usual = next((leaf for leaf in alike if leaf.path == argument.leaf.path), alike[0])
        theirs = wording.shown(usual.value)
        contrast = f"{wording.setting(argument)}, where good runs of the same request pass {theirs}"
        suspicion.argument = argument.leaf.path
        suspicion.source = argument.source.step.ref if argument.source else None
        origin = f"{wording.shown(argument.leaf.value)} came from {wording.source_text(argument)}."
        evidence.append(Statement(origin, suspicion.source))
    else:
        name = _short_lists(call, other)[0].partition("[]")[0]
        contrast = f"a different number of {name} than good runs of the same request pass"
    suspicion.summary = f"The agent called {call.name} with {contrast}."
    return blame_change(case, suspicion)


def _against_twins(case: Case, tool: str, calls: list[Call]) -> Signs:
    callers = case.norms.callers(tool)
    theirs = [callers.get(run, [])[:_MOST_COMPARED] for run in case.twins]
    most, varying = max(map(len, theirs)), _varying(theirs)
    for number, call in enumerate(calls[:_MOST_COMPARED], 1):
        candidates = [
            (other, [a for a in _differing(case, call, other) if a.leaf.field not in varying])
            for others in theirs
            for other in others
        ]
        if any(not differing and not _short_lists(call, other) for other, differing in candidates):
            if number > most and call.values in [earlier.values for earlier in calls[: number - 1]]:
                yield _extra(case, call, case.twins, most)
        elif number > most:
            yield _extra(case, call, case.twins, most)
        else:
            yield _wrong(case, call, *min(candidates, key=lambda candidate: len(candidate[1])))


def detect(case: Case) -> Signs:
    by_tool: dict[str, list[Call]] = {}
    for call in case.sent_writes():
        by_tool.setdefault(call.name, []).append(call)
    for tool, calls in by_tool.items():
        if case.twins:
            yield from _against_twins(case, tool, calls)
        elif case.others and not case.norms.callers(tool):
            yield _extra(case, calls[0], case.others, 0)


DETECTOR = Detector(detect, precedence=140, finds="hints")
