"""The same call, made over and over with the same answer."""

from collections import Counter

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.shared_faults import RETRY_STORM
from butfor.server.analysis.graph.calls import Call
from butfor.server.model.explanation import Statement

LOOP = Fault("loop", "{subject} was called in a loop", severity="low", party="agent_owner")

_REPEATS = 5


def _answer(call: Call) -> str:
    return call.error or repr(call.result)


def _is_usual(case: Case, tool: str, count: int) -> bool:
    callers = case.norms.callers(tool).values()
    return case.norms.is_precedent(sum(2 * len(calls) >= count for calls in callers))


def detect(case: Case) -> Signs:
    requests: dict[tuple[str, frozenset[tuple[str, str]]], list[Call]] = {}
    counts = Counter(call.name for call in case.graph.calls)
    for call in (call for call in case.graph.calls if counts[call.name] >= _REPEATS):
        requests.setdefault(call.request, []).append(call)
    for calls in (calls for calls in requests.values() if len(calls) >= _REPEATS):
        first, last = calls[0], calls[-1]
        # With no arguments on record, only errors show that the calls were alike.
        if (last.arguments is None and not last.error) or _is_usual(case, first.name, len(calls)):
            continue
        repeated = f"{wording.call_text(first)} {wording.times(len(calls))}"
        if any(_answer(call) != _answer(last) for call in calls[-_REPEATS:]):
            yield Statement(f"The agent called {repeated} before the answer changed.", first.step.ref)
        elif last.error:
            summary = (
                f"The agent tried {repeated}, and it kept failing ({wording.shortened(last.error, 80)})."
            )
            yield Suspicion(Weight.CERTAIN, "model_error", RETRY_STORM, calls[1].step, summary)
        else:
            summary = f"The agent called {repeated} and kept getting the same answer."
            yield Suspicion(Weight.CERTAIN, "model_error", LOOP, calls[1].step, summary)


DETECTOR = Detector(detect, precedence=120)
