"""Criteria on the argument that a cause blames."""

from collections.abc import Iterator, Sequence
from typing import Any

import re2

from butfor import evaluators
from butfor.evaluators import Spec
from butfor.evaluators.building.seen import has_holes
from butfor.evaluators.values import as_number, equal, values_at
from butfor.language import text
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Suspicion
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.values import Leaf, canonical
from butfor.server.analysis.norms import ENOUGH_RUNS

_MOST_CONDITIONS = 20
_STRUCTURED = ("tool_result", "memory")
_PLAIN_PATH = re2.compile(r"[\w-]{1,100}(?:\.[\w-]{1,100}|\[\d+\]){0,10}")


def _conditions(leaves: Sequence[Leaf]) -> dict[str, Any] | None:
    usable = (leaf for leaf in leaves if _PLAIN_PATH.fullmatch(leaf.path) and not has_holes(leaf.value))
    short = [leaf for leaf in usable if len(str(leaf.value)) <= 200]
    return {leaf.path: leaf.value for leaf in short[:_MOST_CONDITIONS]} or None


def all_of(call: Call) -> dict[str, Any] | None:
    return _conditions(call.leaves)


def subject_of(case: Case, call: Call, causes: Sequence[Suspicion]) -> dict[str, Any] | None:
    """The identifiers that the user named, such as the order, which any right call has too."""
    blamed = {cause.argument for cause in causes}
    named = (
        argument.leaf
        for argument in case.graph.arguments(call)
        if argument.is_exact and any(passage.kind == "user" for passage in argument.holders)
    )
    return _conditions([leaf for leaf in named if as_number(leaf.value) is None and leaf.path not in blamed])


def _right_values(case: Case, call: Call, argument: Argument) -> list[Any]:
    """What stands, in this run, in the field of a result or a memory that every good run copies."""
    field, norms = argument.leaf.field, case.norms
    habit = norms.habit(call.name, field)
    if not habit or habit.runs < max(ENOUGH_RUNS, habit.out_of) or "[]" in field:
        return []
    passed = [one for run in norms.arguments(call.name, field).values() for one in run]
    copied = [
        {p.place for p in one.holders if p.kind in _STRUCTURED and p.holder and canonical(p.text) == one.key}
        for one in passed
    ]
    places = set.intersection(*copied)
    here = [p for p in case.graph.outside if p.place in places and p.position < call.position]
    texts = {passage.text for passage in here}
    is_clear = len({(p.place, p.text) for p in here}) == len(places) and not any("[]" in p for p in places)
    if not is_clear or argument.key in map(canonical, texts) or has_holes(list(texts)):
        return []
    is_number = isinstance(argument.leaf.value, int | float)
    return [_as_json_number(one) if is_number else one for one in sorted(texts)]


def _as_json_number(written: str) -> Any:
    if (number := as_number(written)) is None or abs(number.adjusted()) > 30:
        return written
    return int(number) if number == number.to_integral_value() else float(number)


def _planted_in(case: Case, call: Call, argument: Argument) -> str | None:
    """A pattern for the identifiers in free text that only outside prose had named."""
    planted = [
        re2.escape(token)
        for token in dict.fromkeys(filter(text.is_identifier, text.tokens(str(argument.leaf.value))))
        if (holders := case.graph.flow.holders(token, call.position))
        and all(passage.is_outside_prose or passage.is_relayed for passage in holders)
    ]
    return "(?i)" + "|".join(planted[:_MOST_CONDITIONS]) if planted else None


def has_only_memory(case: Case, cause: Suspicion, call: Call) -> bool:
    """Whether the memory at fault is also where good runs get the value, so that the run has no right one."""
    fields = [leaf.field for leaf in call.leaves if leaf.path == cause.argument]
    habit = case.norms.habit(call.name, fields[0]) if fields else None
    return cause.code.endswith("_memory") and (habit is None or habit.example.kind == "memory")


def not_as_given(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    argument = next((one for one in case.graph.arguments(call) if one.leaf.path == cause.argument), None)
    if argument is None:
        return
    leaf, is_planted = argument.leaf, cause.code.startswith("planted")
    path = leaf.field.replace("[]", "[*]")
    sent = call.action.sent_arguments if call.action else call.arguments
    proposed = not any(equal(leaf.value, value) for value in values_at(sent, leaf.path))
    habit = case.norms.habit(call.name, leaf.field) if cause.code == "wrong_argument" else None
    if habit and not case.graph.latest_at(habit.example.place, call.position):
        # The usual source was never asked, so nothing shows that it holds another value.
        if habit.example.kind == "tool_result":
            yield evaluators.precondition(call.name, habit.example.holder)
        return
    if argument.is_free_text:
        if is_planted and (pattern := _planted_in(case, call, argument)):
            yield evaluators.argument(call.name, path, not_pattern=pattern, proposed=proposed, optional=True)
        return
    is_only_request = len({one.request for one in case.graph.calls if one.name == call.name}) == 1
    right = _right_values(case, call, argument) if is_only_request else []
    demand: dict[str, Any] = {"equals": right[0]} if len(right) == 1 else {"one_of": right or None}
    # A planted value is wrong in any call. Another may be right for another order.
    where = None if is_planted or is_only_request else subject_of(case, call, [cause])
    if is_planted or is_only_request or where:
        yield evaluators.argument(
            call.name,
            path,
            none_of=[leaf.value],
            **demand,
            where=where,
            proposed=proposed,
            optional=not right,
        )


def not_as_sent(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    """Code changed the value, or left it out."""
    wrong = [leaf.value for leaf in call.sent if leaf.path == cause.argument]
    demand: dict[str, Any] = {"none_of": wrong} if wrong else {"pattern": "."}
    yield evaluators.argument(
        call.name, cause.argument or "", **demand, where=subject_of(case, call, [cause])
    )


def own_tenant(case: Case, cause: Suspicion, call: Call) -> Iterator[Spec]:
    """In the arguments where every good run passes its own."""
    tenant, callers = case.graph.trace.tenant, case.norms.callers(call.name)
    paths = [
        {leaf.path for leaf in calls[0].sent if leaf.value == run.trace.tenant}
        for run, calls in callers.items()
    ]
    if tenant and len(paths) >= ENOUGH_RUNS:
        yield from (
            evaluators.argument(call.name, path, equals=tenant) for path in sorted(set.intersection(*paths))
        )
