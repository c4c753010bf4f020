"""Finding the runs that sampling has taken spans from. Their rows in `runs` are all that names them."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import re2

from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query

_SPAN_ID = re2.compile("[0-9a-f]{16}")
_EVER = "sampled_out_ns > 0"
_NOW = f"{_EVER} AND missing_spans > 0 AND expired < {Expiry.ALL:d}"


class Owned(NamedTuple):
    trace_id: str
    workflow: str
    user_id: str
    tenant: str
    task_id: str
    session_id: str
    since_ns: int  # when it started or arrived, whichever was first


class DroppedRuns:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def with_id(self, scope: Scope, spellings: Sequence[str], limit: int) -> tuple[list[str], int]:
        """The newest whose id or business key it is, and how many such are dropped whole."""
        query = Query(self._engine, scope)
        sought = query.texts(one.lower() for one in spellings)
        tests = [
            f"lowerUTF8({name}) IN {sought}" for name in ("trace_id", "task_id", "session_id", "user_id")
        ]
        tests.append(f"arrayExists(key -> lowerUTF8(key) IN {sought}, mapValues(keys))")
        if _SPAN_ID.fullmatch(span_id := spellings[0].lower()):
            tests.append(f"has(span_ids, toUInt64({int(span_id, 16):d}))")
        found = query.rows(
            f"SELECT trace_id, countIf(dropped) OVER () {query.metrics(_NOW, ' OR '.join(tests))} "
            f"ORDER BY start_ns DESC, trace_id DESC LIMIT {limit:d} BY dropped"
        )
        return [trace_id for trace_id, _ in found], found[0][1] if found else 0

    def among(self, scope: Scope, trace_ids: Collection[str], task_ids: Collection[str]) -> list[Owned]:
        """Those that are one of the traces, or belong to one of the tasks."""
        return self._owned(
            scope, lambda query: f"trace_id IN {query.texts(trace_ids)} OR task_id IN {query.texts(task_ids)}"
        )

    def of_users(self, scope: Scope, user_ids: Collection[str]) -> list[Owned]:
        """An address is theirs in any letter case."""
        addresses = [one.lower() for one in user_ids if "@" in one]
        return self._owned(
            scope,
            lambda query: (
                f"user_id IN {query.texts(user_ids)} OR lowerUTF8(user_id) IN {query.texts(addresses)}"
            ),
        )

    def sharing(self, scope: Scope, task_ids: Collection[str], session_ids: Collection[str]) -> list[Owned]:
        return self._owned(
            scope,
            lambda query: f"task_id IN {query.texts(task_ids)} OR session_id IN {query.texts(session_ids)}",
        )

    def _owned(self, scope: Scope, test: Callable[[Query], str]) -> list[Owned]:
        query = Query(self._engine, scope)
        # Seldom is there any, and this tells so without merging the table.
        if not query.rows(f"SELECT 1 {query.unmerged_runs(_EVER, test(query))} LIMIT 1"):
            return []
        query = Query(self._engine, scope)
        columns = "trace_id, workflow, user_id, tenant, task_id, session_id, least(start_ns, received_ns)"
        return [Owned(*row) for row in query.rows(f"SELECT {columns} {query.metrics(_NOW, test(query))}")]

    def due(self, project: Scope, expiry: Expiry, received_ns: int) -> list[str]:
        """Those with no span left that arrived before that time, and have not expired so far."""
        query = Query(self._engine, project)
        source = query.metrics(
            "dropped", f"expired < {expiry:d}", f"received_ns < {query.integer(received_ns)}"
        )
        return [trace_id for (trace_id,) in query.rows(f"SELECT trace_id {source}")]
