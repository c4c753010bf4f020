"""Code that changed the meaning of an argument between the model's proposal and the call."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from weakref import WeakKeyDictionary

from butfor.language import text
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.values import canonical, leaves, signed_numbers
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST, Norms
from butfor.server.model.explanation import Statement

CHANGED_MEANING = Fault(
    "changed_meaning",
    "Code changed the meaning of {argument} for {subject}",
    remedy="Holding what is sent against the {argument} that was proposed would have stopped it.",
)

_SCALES = [Decimal(scale) for scale in (100, 1000, 10**6, 60, 3600, 86_400, 24, 1024)]
_FACTORS = (Decimal(1), Decimal(-1), Decimal(-100), *_SCALES, *(1 / scale for scale in _SCALES[:3]))
_CALLS_PER_RUN = 10
_MOST_ARGUMENTS = 100


@dataclass(frozen=True, slots=True, order=True)
class _Rule:
    """How an argument that is sent is made from one that was proposed."""

    path: str
    origin: str
    factor: Decimal = Decimal(1)
    point: str = ""  # for a number: what stands before the decimals
    order: tuple[int, ...] = ()  # for a date: which part of the proposal gives the year, month and day

    def results(self, proposed: Any) -> set[str] | None:
        """None where the proposal is not of the kind that the rule is about."""
        if self.order:
            parts = _date_parts(proposed)
            is_alike = parts and parts[self.order[0]] > 31
            return {" ".join(str(parts[place]) for place in self.order)} if is_alike else None
        if not self.point:
            return {canonical(proposed)}
        numbers = signed_numbers(proposed, self.point) or signed_numbers(proposed)
        return {_plain(number * self.factor) for number in numbers} or None

    def forms(self, sent: Any) -> set[str]:
        if self.order:
            return {" ".join(map(str, _date_parts(sent)))}
        return set(map(_plain, signed_numbers(sent))) if self.point else {canonical(sent)}

    @property
    def description(self) -> str:
        if self.order:
            return f"read the {'month' if self.order[1] < self.order[2] else 'day'} first"
        return "pass it on unchanged" if self.factor == 1 else f"multiply it by {self.factor}"


def _plain(number: Decimal) -> str:
    return format(number.normalize() + 0, "f")


def _date_parts(value: Any) -> list[int]:
    parts = text.words(value[:10]) if isinstance(value, str) else []
    return list(map(int, parts)) if len(parts) == 3 and all(map(str.isdecimal, parts)) else []


def _sides(call: Call) -> tuple[dict[str, Any], dict[str, Any]]:
    action = call.action
    is_staged = action and action.stage("normalize")
    pair = (
        (call.arguments, action.arguments("normalize"))
        if action and is_staged
        else (call.proposed, call.arguments)
    )
    proposed, sent = ({leaf.path: leaf.value for leaf in leaves(side)} for side in pair)
    return proposed, sent


def _candidates(path: str, origin: str, proposed: Any, sent: Any) -> Iterator[_Rule]:
    if signed_numbers(proposed) and signed_numbers(sent):
        factors = _FACTORS if any(signed_numbers(proposed)) else _FACTORS[:1]
        yield from (
            _Rule(path, origin, factor, point)
            for factor in factors
            for point in ".,"
            if signed_numbers(proposed, point)
        )
    elif _date_parts(proposed) and text.date_of(str(sent)) and not text.date_of(str(proposed)):
        yield from (_Rule(path, origin, order=order) for order in ((2, 1, 0), (2, 0, 1)))
    else:
        yield _Rule(path, origin)


# Working these out is slow, and a good run's calls are asked for theirs in every explanation.
_known_rules: WeakKeyDictionary[Call, set[_Rule]] = WeakKeyDictionary()


def _rules(call: Call) -> set[_Rule]:
    if (rules := _known_rules.get(call)) is None:
        rules = _known_rules[call] = _fitting_rules(call)
    return rules


def _fitting_rules(call: Call) -> set[_Rule]:
    proposed, sent = _sides(call)
    if proposed == sent:
        return {
            rule
            for path in sent
            for rule in _candidates(path, path, sent[path], sent[path])
            if rule.factor == 1
        }
    renamed = [path for path in proposed if path not in sent][:_MOST_ARGUMENTS]
    return {
        rule
        for path in list(sent)[:_MOST_ARGUMENTS]
        for origin in ([path] if path in proposed else renamed)
        for rule in _candidates(path, origin, proposed[origin], sent[path])
        if (rule.results(proposed[origin]) or set()) & rule.forms(sent[path])
    }


def _usual_rules(norms: Norms, tool: str) -> dict[str, list[tuple[_Rule, int]]]:
    """By the path that is sent. Where good runs fit several rules, following any one of them is enough."""
    callers = norms.callers(tool).values()
    counts = Counter(
        rule for calls in callers for rule in {r for c in calls[:_CALLS_PER_RUN] for r in _rules(c)}
    )
    found: dict[str, list[tuple[_Rule, int]]] = {}
    for rule, runs in sorted(counts.items()):
        if runs >= max(ENOUGH_RUNS, MOST * len(callers)) and not norms.is_precedent(len(callers) - runs):
            found.setdefault(rule.path, []).append((rule, runs))
    return found


def _breaks(rule: _Rule, proposed: dict[str, Any], sent: dict[str, Any]) -> bool:
    results = rule.results(proposed[rule.origin]) if rule.origin in proposed else None
    return results is not None and (rule.path not in sent or results.isdisjoint(rule.forms(sent[rule.path])))


def _broken_rule(case: Case, call: Call) -> Suspicion | None:
    proposed, sent = _sides(call)
    if not proposed or not sent:
        return None
    for path, rules in case.norms.once(_usual_rules, call.name).items():
        # A field may have been renamed or withheld, so it counts as dropped only if its value is gone too.
        rule, runs = rules[0]
        is_elsewhere = path not in sent and (
            sent.keys() - proposed.keys() or (call.action and call.action.withholds_arguments)
        )
        is_untouched = proposed == sent and rule.factor == 1 and not rule.order
        if is_elsewhere or is_untouched or not all(_breaks(one, proposed, sent) for one, _ in rules):
            continue
        step = (call.action.stage("normalize") or [call.step])[-1] if call.action else call.step
        did = f"sent {path} {wording.shown(sent[path])}" if path in sent else "left it out"
        proposal = f"{rule.origin} {wording.shown(proposed[rule.origin])}"
        summary = f"The model proposed {proposal} for {call.name}, but the code {did}."
        evidence = [Statement(f"{runs} good runs {rule.description}.")]
        suspicion = Suspicion(Weight.CERTAIN, "orchestration_error", CHANGED_MEANING, step, summary, evidence)
        suspicion.argument, suspicion.subject = path, call.name
        return suspicion
    return None


def detect(case: Case) -> Signs:
    return filter(None, (_broken_rule(case, call) for call in case.writes))


DETECTOR = Detector(detect, precedence=40)
