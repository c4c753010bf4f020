"""The scores and feedback of each trace as one row of the engine, where filters can reach them."""

import time
from collections.abc import Collection

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import insert

from butfor.server.model.scope import Scope
from butfor.server.store.tables.feedback import changed_signals


def note_changed(connection: Connection, scope: Scope, trace_ids: Collection[str]) -> None:
    """In the transaction that changes the traces' scores or feedback."""
    now = time.time_ns()
    statement = insert(changed_signals).on_conflict_do_update(
        index_elements=changed_signals.primary_key, set_={"changed_ns": now}
    )
    if rows := [{"project": scope.project, "trace_id": one, "changed_ns": now} for one in trace_ids]:
        connection.execute(statement, rows)
