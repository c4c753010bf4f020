"""An error that ended the run, and those that it got over."""

from dataclasses import replace

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.graph.calls import Call
from butfor.server.model.explanation import Party, Statement

UNHANDLED_ERROR = Fault("unhandled_error", "The run stopped when {subject} failed")
IGNORED_ERROR = Fault(
    "ignored_error", "{subject} failed and the run went on without it", severity="low", is_always_notable=True
)

_FAILED_AT: dict[str, Party] = {
    "llm": "model_provider",
    "embedding": "model_provider",
    "tool": "tool_provider",
}


def _because(error: str) -> str:
    return f" ({wording.shortened(error, 120)})" if error else ""


def detect(case: Case) -> Signs:
    crash = case.graph.crash
    if crash:
        summary = f"The run stopped when {crash.name} failed{_because(crash.span.error)}."
        fault = replace(UNHANDLED_ERROR, party=_FAILED_AT.get(crash.span.kind))
        yield Suspicion(Weight.CERTAIN, "orchestration_error", fault, crash, summary)

    last_success = {call.name: call.position for call in case.graph.calls if call.outcome == "done"}
    failures: dict[str, list[Call]] = {}
    for call in case.graph.calls:
        is_failure = call.outcome == "failed" or (call.outcome == "unknown" and not case.norms.writes(call))
        if is_failure and not call.action and call.step is not crash:
            failures.setdefault(call.name, []).append(call)
    for tool, calls in failures.items():
        last = calls[-1]
        failed = f"{tool} failed {wording.times(len(calls))}{_because(last.error)}"
        if last_success.get(tool, -1) >= last.position:
            yield Statement(f"{failed}, then succeeded.", last.step.ref)
        else:
            summary = f"{failed}, and the run went on without it."
            yield Suspicion(Weight.POSSIBLE, "model_error", IGNORED_ERROR, last.step, summary)


DETECTOR = Detector(detect, precedence=190)
