"""The spans that reconcilers care for, picked out inside the engine."""

from collections.abc import Collection
from dataclasses import dataclass

from butfor.contract import attributes
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query
from butfor.server.store.rows import IS_SPAN

_IS_EVIDENCE = "data_class = 'evidence'"


def _detail(attribute: str) -> str:
    return f"JSONExtractString(mapped, 'details', '{attribute}')"


@dataclass(frozen=True, slots=True)
class ActionArrivals:
    trace_ids: list[str]
    action_ids: list[str]
    through_ns: int


class ActionSpans:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def arrivals(
        self, scope: Scope, tools: Collection[str], after_ns: int, through_ns: int, limit: int
    ) -> ActionArrivals:
        """The next `limit` spans that belong to an action or call one of the tools."""
        query, action_id = Query(self._engine, scope), _detail(attributes.ACTION_ID)
        wanted = f"({_IS_EVIDENCE} AND {action_id} != '')"
        if tools:
            wanted += f" OR has({query.texts(tools)}, JSONExtractString(mapped, 'tool'))"
        source = query.spans(query.arrived(after_ns, through_ns), IS_SPAN, wanted)
        ((trace_ids, action_ids, count, last),) = query.rows(
            "SELECT groupUniqArray(trace_id), groupUniqArrayIf(action, action != ''), "
            f"count(), max(received_ns) FROM (SELECT trace_id, {action_id} AS action, received_ns "
            f"{source} ORDER BY received_ns LIMIT {limit:d})"
        )
        return ActionArrivals(trace_ids, action_ids, last if count == limit else through_ns)

    def names(
        self, scope: Scope, outside: Collection[str], since_ns: int, limit: int
    ) -> list[tuple[str, int, int]]:
        """The names of actions that write, the commonest first, each with its count and last arrival."""
        query = Query(self._engine, scope)
        source = query.spans(f"received_ns > {query.integer(since_ns)}", IS_SPAN, _IS_EVIDENCE)
        rows = query.rows(
            f"SELECT {_detail(attributes.ACTION_NAME)} AS action, "
            f"uniqExact(cityHash64(tenant, {_detail(attributes.ACTION_ID)})) AS actions, max(received_ns) "
            f"{source} GROUP BY action HAVING NOT has({query.texts([*outside, ''])}, action) "
            f"AND NOT max({_detail(attributes.ACTION_EFFECT)} = 'read') "
            f"ORDER BY actions DESC, action LIMIT {limit:d}"
        )
        return [(name, actions, last_ns) for name, actions, last_ns in rows]
