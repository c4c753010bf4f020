"""What forwarding asks of the table `spans`, which is every backend's queue."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from butfor.server.forwarding.model import Backlog
from butfor.server.model.scope import Scope
from butfor.server.store import rows
from butfor.server.store.engine import Engine
from butfor.server.store.query import Query

_SAME_RECORD = "trace_id, span_id, tenant, if(record = 'log', (start_ns, digest), (-1, 0))"


@dataclass(frozen=True, slots=True)
class Stretch:
    arrivals: list[int]
    through_ns: int


class Stored:
    """Rows are named by their times of arrival. Only the first copy of a record is ever sent."""

    def __init__(self, engine: Engine, project: Scope, with_logs: bool) -> None:
        self._engine, self._project = engine, project
        self._is_sent = f"NOT {rows.IS_OBSERVATION}" if with_logs else rows.IS_SPAN

    def _between(self, query: Query, after_ns: int, through_ns: int, *conditions: str) -> str:
        within = f"received_ns > {query.integer(after_ns)} AND received_ns <= {query.integer(through_ns)}"
        return query.spans(within, self._is_sent, *conditions)

    def stretch(self, after_ns: int, through_ns: int, limit: int) -> Stretch:
        query = Query(self._engine, self._project)
        source = self._between(query, after_ns, through_ns)
        found = query.rows(
            f"SELECT received_ns, trace_id, span_id {source} ORDER BY received_ns LIMIT {limit:d}"
        )
        through_ns = found[-1][0] if len(found) == limit else through_ns
        arrivals = [received_ns for received_ns, trace_id, _ in found if not trace_id]
        if len(arrivals) < len(found):
            trace_ids, span_ids = ({row[place] for row in found if row[1]} for place in (1, 2))
            ids = f"trace_id IN {query.texts(trace_ids)}", f"span_id IN {query.texts(span_ids)}"
            copies = f"{self._between(query, 0, through_ns, *ids)} GROUP BY {_SAME_RECORD}"
            arrivals += (at for (at,) in query.rows(f"SELECT min(received_ns) {copies}") if at > after_ns)
        return Stretch(sorted(arrivals), through_ns)

    def of_traces(self, trace_ids: Collection[str], through_ns: int) -> dict[str, list[int]]:
        query = Query(self._engine, self._project)
        source = self._between(query, 0, through_ns, f"trace_id IN {query.texts(trace_ids)}")
        arrivals = defaultdict(list)
        sql = f"SELECT trace_id, min(received_ns) AS first {source} GROUP BY {_SAME_RECORD} ORDER BY first"
        for trace_id, received_ns in query.rows(sql) if trace_ids else ():
            arrivals[trace_id].append(received_ns)
        return arrivals

    def backlog(self, after_ns: int, through_ns: int) -> Backlog:
        """A record that came twice counts twice."""
        if after_ns >= through_ns:
            return Backlog()
        query = Query(self._engine, self._project)
        sql = f"SELECT count(), min(received_ns) {self._between(query, after_ns, through_ns)}"
        return Backlog(*query.rows(sql)[0])

    def end_of_first(self, count: int, after_ns: int, through_ns: int) -> int:
        query = Query(self._engine, self._project)
        first = f"SELECT received_ns {self._between(query, after_ns, through_ns)} ORDER BY received_ns"
        end_ns: int = query.rows(f"SELECT max(received_ns) FROM ({first} LIMIT {count:d})")[0][0]
        return max(end_ns, after_ns)
