"""Runs every detector over a case, and weighs what they suspect."""

from collections.abc import Hashable
from dataclasses import dataclass

from butfor.discovery import declared_in
from butfor.server.analysis import wording
from butfor.server.analysis.causes import versions
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import AFTER_THE_WRITE, Detector, Fault, Suspicion, Weight
from butfor.server.analysis.graph.actions import fails_only_condition
from butfor.server.model.explanation import Statement

DETECTORS = sorted(
    declared_in("butfor.server.analysis.causes", "DETECTOR", Detector), key=lambda one: one.precedence
)
_OF_THE_RECORD = [one.detect for one in DETECTORS if one.finds != "drift"]
_OF_DRIFT = [one.detect for one in DETECTORS if one.finds == "drift"]
_ALARMS = [one.detect_certain or one.detect for one in DETECTORS if one.finds == "faults"]

CHANGED_VERSION = Fault("changed_version", "{subject} went wrong after {detail} changed")
UNEXPLAINED = Fault(
    "unexplained", "The run is marked bad, and the record does not show why", party="agent_owner"
)

MAX_FINDINGS = 50
_BY_AGE = ("superseded_policy", "superseded_version")
_DECLARED_OLD = ("stale_prompt", "undeclared_version", "superseded_policy")


@dataclass(frozen=True, slots=True)
class Verdict:
    causes: list[Suspicion]  # in causal order
    doubts: list[Suspicion]  # too slight to count, the weightiest first
    remarks: list[Statement]


def raises_alarm(case: Case) -> bool:
    signs = (sign for detect in _ALARMS for sign in detect(case))
    return any(isinstance(sign, Suspicion) and sign.weight == Weight.CERTAIN for sign in signs)


def has_cause(case: Case) -> bool:
    """Whether its verdict names any."""
    if case.task.review:
        return case.task.review == "bad"
    departures = (sign for detect in _OF_DRIFT for sign in detect(case))
    return raises_alarm(case) or any(isinstance(sign, Suspicion) for sign in departures)


def _distinct(suspicions: list[Suspicion]) -> list[Suspicion]:
    """A step is at fault once in each way: for what it did, for its authority, for what it said."""
    best: dict[Hashable, Suspicion] = {}
    for suspicion in suspicions:
        way = "model_error" if suspicion.category == "bad_input" else suspicion.category
        key = suspicion.missing_step or (suspicion.step.position, way)
        if key not in best or suspicion.weight > best[key].weight:
            best[key] = suspicion
    explained = {s.step for s in best.values() if s.weight == Weight.CERTAIN and s.code != "unhandled_error"}
    return [s for s in best.values() if s.code != "unhandled_error" or s.step not in explained]


def _weighty(suspicions: list[Suspicion]) -> list[Suspicion]:
    """An old version may only be a rollback, so it is not put before a cause that the record shows."""
    first = min((s.step.position for s in suspicions if s.weight == Weight.CERTAIN), default=None)
    return [
        s
        for s in suspicions
        if s.weight >= Weight.LIKELY and (s.code not in _BY_AGE or first is None or first < s.step.position)
    ]


def _broken_rules(case: Case, causes: list[Suspicion]) -> list[Suspicion]:
    """Records that have every expected field and fail only the condition: the system did as it was asked."""
    faithful = {
        action.attempts[-1]
        for action, (state, observation) in case.states.items()
        if state == "mismatch"
        and observation
        and action.attempts
        and fails_only_condition(action, observation)
    }
    return [cause for cause in causes if cause.code == "wrong_effect" and cause.step in faithful]


def _traced_upstream(case: Case, causes: list[Suspicion], suspicions: list[Suspicion]) -> list[Suspicion]:
    """Such a run is known to have failed, so what came before the write counts, hints included."""
    for broken in _broken_rules(case, causes):
        earlier = [
            s
            for s in suspicions
            if s.weight >= Weight.LIKELY
            and s.step.position <= broken.step.position
            and s.category not in AFTER_THE_WRITE
        ]
        if any(s.weight == Weight.CERTAIN for s in earlier):
            causes = [cause for cause in causes if cause is not broken]
        elif earlier:
            causes = [cause for cause in causes if cause is not broken and cause not in earlier] + earlier
    return causes


def _causal_order(suspicion: Suspicion) -> tuple[int, bool, bool]:
    """Within one span, a wrong value follows from a skipped step, and what is said from what was done."""
    is_said = suspicion.category == "misleading_presentation"
    return (suspicion.follows or suspicion.step).position, is_said, suspicion.code == "wrong_argument"


def _last_resort(case: Case) -> Suspicion:
    graph = case.graph
    if changed := versions.changes(case):
        step = changed[0].version.step
        summary = f"The steps look like those of good runs, but {changed[0].clause}."
        suspicion = Suspicion(Weight.POSSIBLE, "bad_input", CHANGED_VERSION, step, summary, source=step.ref)
        suspicion.subject, suspicion.detail = graph.trace.workflow, wording.artifact(changed[0].name)
        return suspicion
    if writes := case.sent_writes():
        step, place = writes[0].step, f"its first write, {wording.call_text(writes[0])}"
    elif graph.reply:
        step, place = graph.reply.step, "its reply, since it wrote nothing"
    else:
        step, place = graph.steps[-1], f"its last step, {graph.steps[-1].name}"
    summary = f"Nothing in the record shows why this run is bad; start from {place}."
    return Suspicion(Weight.POSSIBLE, "model_error", UNEXPLAINED, step, summary)


def _with_drift(causes: list[Suspicion], drift: list[Suspicion]) -> list[Suspicion]:
    """Drift is certain, but not that harm came of it. So it never hides a cause that the record shows."""
    drift = sorted(drift, key=lambda one: (one.code != "stale_prompt", one.step.position))
    if not drift or any(cause.weight == Weight.CERTAIN for cause in causes):
        return causes + drift
    outdated = [one for one in drift if one.code in _DECLARED_OLD]
    hints = [cause for cause in causes if cause.weight >= Weight.LIKELY]
    hints = [cause for cause in hints if not (outdated and cause.code in _BY_AGE)]
    return outdated + hints + [one for one in drift if one.code not in _DECLARED_OLD]


def _is_notable(suspicion: Suspicion) -> bool:
    fault = suspicion.fault
    return suspicion.weight >= Weight.LIKELY or fault.is_plain_difference or fault.is_always_notable


def reach_verdict(case: Case) -> Verdict:
    signs = [sign for detect in _OF_THE_RECORD for sign in detect(case)]
    suspicions = _distinct([sign for sign in signs if isinstance(sign, Suspicion)])
    departures = [sign for detect in _OF_DRIFT for sign in detect(case)]
    drift = [sign for sign in departures if isinstance(sign, Suspicion)]
    causes = [suspicion for suspicion in suspicions if suspicion.weight == Weight.CERTAIN]
    if case.task.review == "good":
        causes = []
    elif case.task.review == "bad":
        slight = sorted(suspicions, key=lambda suspicion: not suspicion.fault.is_plain_difference)
        causes = _weighty(suspicions) or slight[:1] or [_last_resort(case)]
    if case.task.review != "good":
        causes = _with_drift(sorted(_traced_upstream(case, causes, suspicions), key=_causal_order), drift)
    counted = set(map(id, causes))
    notable = filter(_is_notable, (*suspicions, *drift))
    doubts = sorted((s for s in notable if id(s) not in counted), key=lambda s: (-s.weight, s.step.position))
    cited = {statement.text for cause in causes for statement in cause.evidence}
    remarks = [sign for sign in signs + departures if isinstance(sign, Statement) and sign.text not in cited]
    return Verdict(causes[:MAX_FINDINGS], doubts[:MAX_FINDINGS], remarks[:MAX_FINDINGS])
