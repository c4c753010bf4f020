"""The traces whose rows sampling is deleting. They count as gone, so that nothing is attached to them."""

from collections.abc import Collection

from butfor.server.model.scope import Scope
from butfor.server.store.by_project import ByProject
from butfor.server.store.records import Records
from butfor.server.store.tables.sampling import withdrawals


class Withdrawals:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._known = ByProject(records.peers, withdrawals, self._read)

    def _read(self, scope: Scope) -> frozenset[str]:
        return frozenset(
            trace_id for row in self._records.rows(scope, withdrawals) for trace_id in row.traces
        )

    def has(self, scope: Scope, trace_id: str) -> bool:
        return trace_id in self._known.of(scope)

    def begin(self, project: Scope, trace_ids: Collection[str]) -> None:
        """It outlasts this process, as the deletion may."""
        self._records.put(project, withdrawals, {"traces": list(trace_ids)})
        self._known.forget(project)

    def end(self, project: Scope) -> None:
        self._records.delete(project, withdrawals)
        self._known.forget(project)
