"""Code that changed the meaning of an argument between the model's proposal and the call."""

from collections import Counter
from decimal import Decimal
from typing import Any

from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case, Signs, Suspicion, Weight
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.values import canonical, leaves, numbers_of
from butfor.server.analysis.norms import ENOUGH_RUNS, MOST, Norms
from butfor.server.model.explanation import Statement

# The path that is sent, the proposed path that it is made from, and the factor between them.
Rule = tuple[str, str, Decimal]

_FACTORS = (Decimal(100), Decimal(1000), Decimal("0.01"), Decimal("0.001"), Decimal(60), Decimal(3600))
_CALLS_PER_RUN = 10


def _sides(call: Call) -> tuple[dict[str, Any], dict[str, Any]]:
    action = call.action
    pair = (
        (action.arguments("propose"), action.arguments("normalize"))
        if action
        else (call.proposed, call.arguments)
    )
    proposed, sent = ({leaf.path: leaf.value for leaf in leaves(side)} for side in pair)
    return proposed, sent


def _rules(call: Call) -> set[Rule]:
    proposed, sent = _sides(call)
    makes: dict[str, tuple[str, Decimal]] = {}
    for path, value in proposed.items():
        makes |= {canonical(n * f): (path, f) for f in _FACTORS for n in numbers_of(value) if n}
    makes |= {canonical(value): (path, Decimal(1)) for path, value in proposed.items()}
    rules = set()
    for path, value in sent.items():
        if path in proposed and canonical(proposed[path]) == canonical(value):
            rules.add((path, path, Decimal(1)))
        elif made := makes.get(canonical(value)):
            rules.add((path, *made))
    return rules


def _follows(rule: Rule, proposed: Any, sent: Any) -> bool:
    scaled = {number * rule[2] for number in numbers_of(proposed)}
    return not scaled.isdisjoint(numbers_of(sent)) or (
        rule[2] == 1 and canonical(proposed) == canonical(sent)
    )


def _usual_rules(norms: Norms, tool: str) -> list[tuple[Rule, int]]:
    callers = norms.callers(tool).values()
    counts = Counter(
        rule for calls in callers for rule in {r for c in calls[:_CALLS_PER_RUN] for r in _rules(c)}
    )
    return [
        (rule, runs)
        for rule, runs in sorted(counts.items())
        if runs >= max(ENOUGH_RUNS, MOST * len(callers)) and not norms.is_precedent(len(callers) - runs)
    ]


def _broken_rule(case: Case, call: Call) -> Suspicion | None:
    proposed, sent = _sides(call)
    if not proposed or proposed == sent:
        return None
    for rule, runs in case.norms.once(_usual_rules, call.name):
        path, origin, factor = rule
        if path in sent and origin in proposed and not _follows(rule, proposed[origin], sent[path]):
            step = call.action.stage("normalize")[-1] if call.action else call.step
            summary = (
                f"The model proposed {origin} {wording.shown(proposed[origin])} for {call.name}, "
                f"but the code sent {path} {wording.shown(sent[path])}."
            )
            how = "pass it on unchanged" if factor == 1 else f"multiply it by {factor}"
            evidence = [Statement(f"{runs} good runs {how}.")]
            return Suspicion(
                Weight.CERTAIN,
                "orchestration_error",
                "changed_meaning",
                step,
                summary,
                evidence,
                argument=path,
            )
    return None


def detect(case: Case) -> Signs:
    return filter(None, (_broken_rule(case, call) for call in case.writes))
