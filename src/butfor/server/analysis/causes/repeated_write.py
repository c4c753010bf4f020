"""A tool that wrote twice, or whose answer never came. Staged actions are judged in `execution`."""

from bisect import bisect_right
from collections import Counter

from butfor.language.memos import memo
from butfor.language.verbs import is_repeatable, may_be_noun, name_words
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Signs, Suspicion, Weight
from butfor.server.analysis.causes.shared_faults import REPEATED_WRITE, UNANSWERED_WRITE, UNSAFE_RETRY
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.norms import ENOUGH_RUNS, Norms
from butfor.server.model.capture import lost
from butfor.server.model.explanation import Statement

_KEY_NAMES = ("idempoten", "dedup", "requestid", "requestkey", "clienttoken", "nonce")


@memo(4096)
def _is_key(path: str) -> bool:
    name = "".join(name_words(path))
    return any(sign in name for sign in _KEY_NAMES)


def _key(call: Call) -> list[str]:
    return [value for path, value in call.values.items() if _is_key(path)]


def share_a_key(calls: list[Call]) -> bool:
    return bool(_key(calls[0])) and all(_key(call) == _key(calls[0]) for call in calls)


def _same_requests(calls: list[Call]) -> list[list[Call]]:
    groups: dict[tuple[str, frozenset[tuple[str, str]]], list[Call]] = {}
    counts = Counter(call.name for call in calls)
    for call in calls:
        values = call.values.items() if counts[call.name] > 1 else ()
        request = frozenset(item for item in values if not _is_key(item[0]))
        groups.setdefault((call.name, request), []).append(call)
    return list(groups.values())


def _unanswered(call: Call, weight: Weight, summary: str, then: str = "was left open") -> Suspicion:
    evidence = [Statement(f"{call.name} ended with: {wording.shortened(call.error)}", call.step.ref)]
    return Suspicion(
        weight, "downstream_ambiguity", UNANSWERED_WRITE, call.step, summary, evidence, detail=then
    )


def retried(calls: list[Call], looked: bool, took_effect: bool = False) -> Signs:
    first, second = calls[:2]
    weight = Weight.LIKELY if looked or first.arguments is None else Weight.CERTAIN
    outcome = f"so it may have taken effect {wording.times(len(calls))}"
    if took_effect:
        outcome = "but it had already taken effect"
    summary = f"{wording.call_text(first)} got no answer and was sent again, {outcome}."
    how = wording.keyed(bool(_key(second)))
    yield _unanswered(first, weight, summary, f"was sent again {how}")
    unchecked = "" if looked else ", without checking whether the first call had gone through"
    summary = f"{second.name} was retried {how}{unchecked}."
    yield Suspicion(
        weight,
        "orchestration_error",
        UNSAFE_RETRY,
        second.step,
        summary,
        source=first.step.ref,
        detail=f"after a timeout {how}",
    )


def is_never_repeated(norms: Norms, tool: str) -> bool:
    callers = norms.callers(tool)
    repeaters = sum(len(_same_requests(made)) < len(made) for made in callers.values())
    return len(callers) >= ENOUGH_RUNS and not norms.is_precedent(repeaters)


def _repeated(case: Case, calls: list[Call]) -> Suspicion:
    first, second = calls[:2]
    is_unusual = case.norms.once(is_never_repeated, first.name)
    repeated = f"{wording.call_text(first)} {wording.times(len(calls))}"
    summary = f"The agent called {repeated}, though the first call succeeded."
    evidence = [Statement("The first call returned no error.", first.step.ref)]
    weight = Weight.CERTAIN if is_unusual else Weight.POSSIBLE
    return Suspicion(weight, "model_error", REPEATED_WRITE, second.step, summary, evidence)


def _look_ups(case: Case) -> set[str]:
    """Tools that write only by a doubtful reading of their names, and whose results feed other writes."""
    doubtful = {
        c.name
        for c in case.writes
        if may_be_noun(c.name) and case.norms.effects.of(c.name, c.annotated)[1] == "name"
    }
    others = [call for call in case.writes if call.name not in doubtful] if doubtful else []
    sources = (argument.source for call in others for argument in case.arguments(call))
    return doubtful.intersection(source.holder for source in sources if source and source.numbers)


def detect(case: Case) -> Signs:
    writes, look_ups = set(case.writes), _look_ups(case)
    reads = [call.position for call in case.graph.calls if call.outcome == "done" and call not in writes]
    unsettled = (call for call in case.sent_writes() if case.state_of(call)[0] in ("unverified", "pending"))
    for calls in _same_requests(
        [call for call in unsettled if not call.action and call.name not in look_ups]
    ):
        first, last = calls[0], calls[-1]
        until = calls[1].position if len(calls) > 1 else len(case.graph.steps)
        looked = bisect_right(reads, first.position) < bisect_right(reads, until)
        keyed = len(calls) > 1 and share_a_key(calls)
        if len(calls) > 1 and not keyed and not is_repeatable(first.name):
            if first.outcome == "unknown":
                yield from retried(calls, looked)
            elif (
                first.leaves and not first.has_secret and "tool_results" not in lost(first.step.span.details)
            ):
                yield _repeated(case, calls)
        elif all(call.outcome == "unknown" for call in calls):
            summary = f"{wording.call_text(last)} got no answer, so nobody knows whether it took effect."
            yield _unanswered(last, Weight.LIKELY if looked else Weight.CERTAIN, summary)
        elif first.outcome == "unknown":
            why = "under the same idempotency key" if keyed else "which is safe for a call of its kind"
            yield Statement(f"{first.name} got no answer and was retried, {why}.", first.step.ref)


DETECTOR = Detector(detect, precedence=110)
