"""What the ids of a run answer once sampling has dropped its spans: that it was seen, and its figures."""

from collections.abc import Sequence
from typing import NamedTuple

from butfor.server.investigation.errors import SampledOutError
from butfor.server.investigation.run_index import RunIndex
from butfor.server.model.removal import Expiry
from butfor.server.model.run import SampledOutRun
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.model.trace import Usage
from butfor.server.store.runs import HAS_LOST_SPANS, RunRow
from butfor.server.store.stores import Stores

MAX_FOUND = 20


class Found(NamedTuple):
    partial: list[RunRow]  # these have spans that arrived afterwards
    newest: list[SampledOutRun]
    total: int


def _described(row: RunRow) -> SampledOutRun:
    return SampledOutRun(
        trace_id=row.trace_id,
        workflow=row.workflow,
        status=row.status,
        started_at=moment(row.start_ns),
        sampled_out_at=moment(row.sampled_out_ns),
        duration_ms=row.duration_ms,
        spans=row.spans,
        usage=Usage(row.input_tokens, row.output_tokens, row.cached_input_tokens, row.cost),
        models=row.models,
        tools=row.tools,
        release=row.release or None,
        task_id=row.task_id or None,
        session_id=row.session_id or None,
        user_id=row.user_id or None,
        tenant=row.tenant or None,
        keys=row.keys,
    )


class SampledOut:
    def __init__(self, stores: Stores, index: RunIndex) -> None:
        self._stores = stores
        self._index = index

    def may_exist(self, scope: Scope) -> bool:
        return bool(self._stores.cursors.get(scope, HAS_LOST_SPANS))

    def refuse(self, scope: Scope, trace_id: str) -> None:
        """Raises if the run is dropped. Spans that are delivered again do not bring it back."""
        row = self._stores.runs.seen(scope, [trace_id]).get(trace_id)
        if not row or not row.dropped or row.expired == Expiry.ALL or self._index.current(scope, [trace_id]):
            return
        run = _described(row)
        raise SampledOutError(
            f"Trace {trace_id} was seen, and sampled out at {run.sampled_out_at:%Y-%m-%d %H:%M} UTC. "
            f"It was a run of “{run.workflow}” that started at {run.started_at:%Y-%m-%d %H:%M:%S} UTC "
            f"and ended {run.status} after {run.duration_ms:,.0f} ms. "
            "Its spans are gone; metrics still count it.",
            run,
        )

    def with_id(self, scope: Scope, spellings: Sequence[str]) -> Found:
        if not self.may_exist(scope) or not spellings[0]:
            return Found([], [], 0)
        trace_ids, total = self._stores.dropped_runs.with_id(scope, spellings, MAX_FOUND)
        # The table may not know yet that a new span has come.
        partial = self._index.current(scope, trace_ids) if trace_ids else {}
        rows = self._stores.runs.seen(scope, trace_ids)
        gone = [rows[one] for one in trace_ids if one in rows and one not in partial]
        total -= sum(rows[one].dropped for one in partial if one in rows)
        return Found(list(partial.values()), list(map(_described, gone)), total)
