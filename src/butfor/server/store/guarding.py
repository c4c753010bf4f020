"""Counts of what guarded the runs that match a filter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from butfor.server.model.filter import Filter
from butfor.server.model.guarding import ActivationFacts, GapFacts, WriteFacts
from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition, of_matching_runs
from butfor.server.store.guarding_sql import present_gaps
from butfor.server.store.query import Query
from butfor.server.store.signal_sql import evaluation_incidents

Facts = TypeVar("Facts", WriteFacts, ActivationFacts, GapFacts)


@dataclass(frozen=True, slots=True)
class Occurrences:
    """Runs that have the same facts form a group, so the runs of several facts can be counted from these."""

    count: int
    groups: dict[int, int]  # the runs of each, by a hash


def _hashable(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


class GuardingStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def writes(self, scope: Scope, chosen: Filter) -> dict[WriteFacts, Occurrences]:
        return self._occurrences(scope, chosen, "writes", "write_counts", WriteFacts)

    def activations(self, scope: Scope, chosen: Filter) -> dict[ActivationFacts, Occurrences]:
        return self._occurrences(scope, chosen, "activations", "activation_counts", ActivationFacts)

    def gaps(self, scope: Scope, chosen: Filter) -> dict[GapFacts, Occurrences]:
        return self._occurrences(scope, chosen, "gaps", "arrayMap(gap -> 1, gaps)", GapFacts)

    def _occurrences(
        self, scope: Scope, chosen: Filter, column: str, counts: str, facts: Callable[..., Facts]
    ) -> dict[Facts, Occurrences]:
        query = Query(self._engine, scope)
        source = query.verdicts(f"notEmpty({column})", of_matching_runs(query, chosen))
        groups = f"""SELECT {column} AS items, sumForEach({counts}) AS sums, count() AS runs,
            sipHash64(toString(items)) AS id {source} GROUP BY items"""
        found = query.rows(
            f"SELECT item, sum(number), groupArray(id), groupArray(runs) FROM ({groups}) "
            "ARRAY JOIN items AS item, sums AS number GROUP BY item"
        )
        return {
            facts(*map(_hashable, item.values())): Occurrences(count, dict(zip(ids, runs, strict=True)))
            for item, count, ids, runs in found
        }

    def runs(self, scope: Scope, chosen: Filter) -> tuple[int, dict[str, int]]:
        """How many match, and how many of those have each gap that no verdict holds."""
        query = Query(self._engine, scope)
        gaps = present_gaps(query)
        counts = ", ".join(f"countIf({test})" for test in gaps.values())
        [(total, *with_gap)] = query.rows(f"SELECT count(), {counts} {query.runs(condition(query, chosen))}")
        return total, dict(zip(gaps, with_gap, strict=True))

    def expired_runs(self, scope: Scope, chosen: Filter) -> int:
        """Those of which only the figures are left."""
        query = Query(self._engine, scope)
        source = query.metrics(f"expired = {Expiry.ALL:d}", condition(query, chosen))
        return int(query.rows(f"SELECT count() {source}")[0][0])

    def incidents(self, scope: Scope, chosen: Filter) -> dict[str, int]:
        """The runs of each."""
        query = Query(self._engine, scope)
        caused = query.verdicts("incident_id != ''")
        found = query.rows(
            f"SELECT incident_id, count() FROM (SELECT incident_id, trace_id {caused} "
            f"UNION ALL SELECT incident_id, trace_id FROM ({evaluation_incidents(query)})) "
            f"WHERE {of_matching_runs(query, chosen)} GROUP BY incident_id"
        )
        return {row[0]: row[1] for row in found}

    def outcomes(self, scope: Scope, chosen: Filter) -> list[tuple[dict[str, str], int]]:
        """What evaluators said, by evaluator, with the number of runs of which they said just that."""
        query = Query(self._engine, scope)
        source = query.signals("notEmpty(outcomes)", of_matching_runs(query, chosen))
        found = query.rows(f"SELECT mapSort(outcomes) AS said, count() {source} GROUP BY said")
        return [(said, runs) for said, runs in found]
