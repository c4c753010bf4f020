"""Conditions on a run's writes, on its guardrails' activations and on the gaps in its record."""

from collections.abc import Sequence

from butfor.server.model.filter import AllOf, AnyOf, Condition, Filter
from butfor.server.model.guarding import GUARDING_FIELDS
from butfor.server.model.removal import Expiry
from butfor.server.store.comparison_sql import compare_text
from butfor.server.store.query import Query, of_traces_in

COLUMN_OF = {"write": "writes", "guardrail": "activations"}
LISTS = ("write.passed", "write.blocked_by", "write.decided_by")


def _family(chosen: Filter) -> str | None:
    """The column whose items alone the filter is about. A negation is about the whole run."""
    match chosen:
        case Condition(field=field) if field.name in GUARDING_FIELDS:
            return COLUMN_OF.get(field.name.partition(".")[0])
        case AllOf(parts) | AnyOf(parts) if len(families := set(map(_family, parts))) == 1:
            return families.pop()
    return None


def _of_an_item(query: Query, chosen: Filter, member: str = "tupleElement(item, '{}')") -> str:
    if isinstance(chosen, AllOf | AnyOf):
        joint = " AND " if isinstance(chosen, AllOf) else " OR "
        return joint.join(f"({_of_an_item(query, part, member)})" for part in chosen.parts)
    assert isinstance(chosen, Condition)
    value = member.format(chosen.field.name.partition(".")[2])
    if chosen.field.name in LISTS:
        return f"arrayExists(one -> {compare_text(query, 'one', chosen)}, {value})"
    return compare_text(query, value, chosen)


def is_of_a_write(chosen: Filter) -> bool:
    return _family(chosen) == COLUMN_OF["write"]


def write_test(query: Query, parts: Sequence[Filter]) -> str:
    """Whether one write meets them all. `write_tool` stands for its item of `writes.tool`, and so on."""
    return _of_an_item(query, AllOf(tuple(parts)), "write_{}") or "1"


def _explained(query: Query, test: str) -> str:
    return of_traces_in(query.verdicts(test))


def _has_item(query: Query, column: str, chosen: Filter) -> str:
    return _explained(query, f"arrayExists(item -> {_of_an_item(query, chosen)}, {column})")


def of_one_item(query: Query, parts: Sequence[Filter]) -> tuple[list[str], list[Filter]]:
    """Of the parts of an `and`: those about writes as one condition, likewise activations, and the rest."""
    grouped: dict[str | None, list[Filter]] = {}
    for part in parts:
        grouped.setdefault(_family(part), []).append(part)
    joined = [_has_item(query, column, AllOf(tuple(same))) for column, same in grouped.items() if column]
    return joined, grouped.get(None, [])


def _is_not_analysed(query: Query) -> str:
    """No explanation has taken in the run's latest span."""
    return f"""trace_id NOT IN (
        SELECT trace_id FROM (SELECT trace_id, received_ns {query.runs()}) AS received
        JOIN (SELECT trace_id, explained_ns {query.verdicts("has_guarding")}) AS explained USING trace_id
        WHERE explained_ns >= received_ns)"""


def present_gaps(query: Query) -> dict[str, str]:
    """The gaps that a row of `runs` shows, since they open and close with no new explanation."""
    return {
        "not_analysed": _is_not_analysed(query),
        "expired_content": f"expired = {Expiry.CONTENT:d}",
        "expired_spans": f"expired = {Expiry.TRACE:d}",
    }


def guarding_condition(query: Query, chosen: Condition) -> str:
    if column := _family(chosen):
        return _has_item(query, column, chosen)
    if chosen.field.name == "cause.incident":
        return _explained(query, f"incident_id != '' AND {compare_text(query, 'incident_id', chosen)}")
    tests = [_explained(query, f"arrayExists(item -> {compare_text(query, 'item.1', chosen)}, gaps)")]
    tests += [test for gap, test in present_gaps(query).items() if gap in chosen.values]
    return " OR ".join(tests)


def common_values(query: Query, field_name: str, prefix: str, limit: int) -> list[str]:
    family, _, name = field_name.partition(".")
    if family not in COLUMN_OF:
        return []
    value = f"tupleElement(arrayJoin({COLUMN_OF[family]}), '{name}')"
    value = f"arrayJoin({value})" if field_name in LISTS else value
    source = query.verdicts("value != ''", query.begins("value", prefix))
    sql = f"SELECT {value} AS value {source} GROUP BY value ORDER BY count() DESC, value LIMIT {limit:d}"
    return [value for (value,) in query.rows(sql)]
