"""A write that good runs make and this run did not, and a reply that says otherwise."""

from collections import Counter

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.causes.reply import reports_success
from butfor.server.analysis.causes.versions import blame_change
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.norms import MOST
from butfor.server.model.explanation import Statement

MISSING_WRITE = Fault(
    "missing_write", "{subject} was left out where good runs call it", is_plain_difference=True
)
FALSE_SUCCESS = Fault(
    "false_success",
    "The user was told that {subject} was done, but it was not",
    severity="high",
    party="model_provider",
)


def _false_claim(case: Case, tool: str, attempt: Call | None) -> Suspicion | None:
    reply = case.graph.reply
    if reply is None or not reports_success(case, tool):
        return None
    truth = f"{tool} failed" if attempt else f"{tool} was never called"
    summary = f"The agent told the user {wording.quoted(reply.text, 100)}, but {truth}."
    evidence = [Statement(f"{tool} failed: {attempt.error}", attempt.step.ref)] if attempt else []
    step = max(reply.step, case.graph.last_word, key=lambda step: step.position)
    return Suspicion(
        Weight.CERTAIN, "misleading_presentation", FALSE_SUCCESS, step, summary, evidence, subject=tool
    )


def _omission(case: Case, tool: str, made: int, attempt: Call | None, claimed: bool) -> Suspicion | None:
    callers = case.norms.callers(tool)
    if all(len(calls) <= made for calls in callers.values()):
        return None
    runs = (case.peers if claimed else case.twins or case.peers) or case.others
    makers = [run for run in runs if len(callers.get(run, [])) > made]
    if claimed and not makers:
        makers = runs = [run for run in case.others if run in callers]
    if not makers or not (claimed or len(makers) >= (1 if case.twins else MOST) * len(runs)):
        return None
    example, whom = callers[makers[0]][made], wording.good_runs(len(makers), len(runs))
    evidence = [Statement(f"A good run called {wording.call_text(example)}.", example.step.ref)]
    if attempt:
        error = wording.shortened(attempt.error, 80)
        summary = f"The agent gave up on {tool} after it failed ({error}); it went through in {whom}."
    elif made:
        summary = f"The agent called {tool} only {wording.times(made)}; {whom} called it more often."
    elif claimed:
        summary = f"The agent reported success without calling {tool}, which {whom} called."
    else:
        summary = f"The agent never called {tool}, which {whom} called."
    weight = Weight.CERTAIN if claimed else Weight.LIKELY if case.twins else Weight.POSSIBLE
    suspicion = Suspicion(weight, "model_error", MISSING_WRITE, case.graph.last_word, summary, evidence)
    suspicion.missing_step = suspicion.subject = tool
    return blame_change(case, suspicion, makers)


def _detect_claimed(case: Case) -> Signs:
    return detect(case, only_claimed=True)


def detect(case: Case, only_claimed: bool = False) -> Signs:
    if not case.graph.is_finished:
        return
    made = Counter(call.name for call in case.sent_writes())
    failed = {call.name: call for call in case.writes if call.outcome == "failed" and not call.action}
    staged = {call.name for call in case.writes if call.action}
    for tool in dict.fromkeys([*case.norms.writing_tools, *failed]):
        if tool in staged:
            continue
        attempt = None if made[tool] else failed.get(tool)
        claim = None if made[tool] else _false_claim(case, tool, attempt)
        if only_claimed and not claim:
            continue
        if not (attempt and claim) and (omission := _omission(case, tool, made[tool], attempt, bool(claim))):
            yield omission
        if claim:
            yield claim


DETECTOR = Detector(detect, precedence=150, detect_certain=_detect_claimed)
