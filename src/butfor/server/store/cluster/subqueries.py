"""Tells whether each shard can answer a query's subqueries from its own rows.

Otherwise every subquery is first gathered from all shards and then sent to each. That is always right, but
a filter such as `cause = none` would move the id of every failed run. So only forms that are known to be
safe count, and anything else is gathered.
"""

import re
from collections.abc import Iterator

_LITERAL = re.compile(r"'(?:[^'\\]|\\.)*'")
_SUBQUERY = re.compile(r"\(\s*(?:SELECT|WITH)\b", re.IGNORECASE)
_JOIN = re.compile(r"(?<!ARRAY )\bJOIN\b", re.IGNORECASE)
_AS_SOURCE = re.compile(r"(\bFROM|\bJOIN) $")
_AS_TRACES = re.compile(r"(?<![\w.])trace_id (NOT )?IN $")
# Each of these makes what a subquery says of one trace depend on other traces.
_ACROSS_TRACES = re.compile(r"\b(LIMIT|OFFSET|GROUP BY|OVER|DISTINCT ON|EXCEPT|INTERSECT)\b", re.IGNORECASE)
_OTHER_BRANCH = re.compile(r"\bUNION (?!ALL SELECT trace_id FROM)", re.IGNORECASE)
_OTHER_TRACE = re.compile(r"\bAS trace_id\b|\bIN [A-Za-z_]\w*\b(?!\()|\bWITH \w+ AS\b", re.IGNORECASE)


def _enclosed(sql: str) -> Iterator[tuple[str, str]]:
    """What stands before each subquery, and the subquery."""
    for opening in _SUBQUERY.finditer(sql):
        depth = 0
        for bracket in re.finditer(r"[()]", sql[opening.start() :]):
            if not (depth := depth + (1 if bracket[0] == "(" else -1)):
                yield sql[: opening.start()][-40:], sql[opening.start() + 1 :][: bracket.start() - 1].strip()
                break


def _joins_only_subqueries_by_trace(sql: str) -> bool:
    of_subqueries = re.findall(r"(?:\) AS \w+|USING trace_id) (?:LEFT )?JOIN \(", sql)
    return len(_JOIN.findall(sql)) == len(of_subqueries) == len(re.findall(r"USING trace_id\b", sql))


def _chooses_traces(before: str, subquery: str) -> bool:
    is_of_traces = _AS_TRACES.search(before) and subquery.startswith("SELECT trace_id FROM")
    return bool(is_of_traces) and not (_ACROSS_TRACES.search(subquery) or _OTHER_BRANCH.search(subquery))


def stays_within_traces(sql: str) -> bool:
    """`sql` is as it was before its values were bound."""
    if not _SUBQUERY.search(sql):
        return False
    sql = " ".join(_LITERAL.sub("''", sql).split())
    if _OTHER_TRACE.search(sql) or not _joins_only_subqueries_by_trace(sql):
        return False
    return all(
        _AS_SOURCE.search(before) or _chooses_traces(before, inner) for before, inner in _enclosed(sql)
    )
