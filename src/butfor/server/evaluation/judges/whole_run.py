"""What labels and opinions need to know of the task that they are stored with."""

from collections.abc import Collection

from sqlalchemy import Connection

from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.parts import Parts
from butfor.server.store.tombstones import standing_marks, trace_mark


def task_of(parts: Parts, scope: Scope, trace_id: str) -> Task:
    if not (task := parts.tasks.of_traces(scope, [trace_id]).get(trace_id)):
        raise NotFoundError(f"No trace has the id {trace_id}.")
    return task


def require_not_erased(connection: Connection, scope: Scope, trace_ids: Collection[str]) -> None:
    """A run may be erased between being read and being written about."""
    marks = [trace_mark(trace_id) for trace_id in trace_ids]
    if standing_marks(connection, scope, marks):
        raise NotFoundError("The run has been erased.")
