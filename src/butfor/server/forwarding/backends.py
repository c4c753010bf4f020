"""The stored backends. Whoever sends to one records its progress here, unless it was changed meanwhile."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select

from butfor.server.forwarding.model import BackendRow, Tally
from butfor.server.investigation.errors import FilterError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.model.removal import ERASED
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.forwarding import forwarded_runs as runs
from butfor.server.store.tables.forwarding import forwarding_backends as backends

_COLUMNS = [backends.c[column.name] for column in fields(BackendRow)]
_ERASED_FILTER = "Its filter named a person who was erased. Check the filter, and resume it."


class SupersededError(Exception):
    """The backend was removed, or its queue was set anew."""


def read_backends(connection: Connection, scope: Scope, *conditions: ColumnElement[bool]) -> list[BackendRow]:
    chosen = select(*_COLUMNS).where(backends.c.project == scope.project, *conditions)
    return [BackendRow(*row) for row in connection.execute(chosen.order_by(backends.c.name))]


def is_backend(scope: Scope, backend: BackendRow) -> ColumnElement[bool]:
    return (backends.c.project == scope.project) & (backends.c.id == backend.id)


def is_run_of(scope: Scope, backend: BackendRow) -> ColumnElement[bool]:
    return (runs.c.project == scope.project) & (runs.c.backend_id == backend.id)


def counted(tally: Tally) -> dict[str, Any]:
    """The columns that the tally changes."""
    counts = ("sent", "trimmed", "refused", "skipped")
    values: dict[str, Any] = {name: backends.c[name] + getattr(tally, name) for name in counts}
    if tally.oldest_skipped_ns:
        values["oldest_skipped_ns"] = func.coalesce(backends.c.oldest_skipped_ns, tally.oldest_skipped_ns)
    values |= {"sent_ns": time.time_ns()} if tally.sent else {}
    return values | ({"loss": tally.loss, "lost_ns": time.time_ns()} if tally.loss else {})


@contextmanager
def progressing(records: Records, scope: Scope, backend: BackendRow, **values: Any) -> Iterator[Connection]:
    """One transaction. Raises SupersededError."""
    with records.writing() as connection:
        update = backends.update().where(is_backend(scope, backend), backends.c.epoch == backend.epoch)
        if not connection.execute(update.values(epoch=backend.epoch, **values)).rowcount:
            raise SupersededError
        yield connection


def forwarded_through(records: Records, scope: Scope) -> int | None:
    """No backend needs a run whose last row had arrived by this time. None if there is no backend."""
    is_queued = (runs.c.project == backends.c.project, runs.c.backend_id == backends.c.id, runs.c.is_queued)
    before_queued = select(func.min(runs.c.next_ns) - 1).where(*is_queued).scalar_subquery()
    with records.reading() as connection:
        found = connection.execute(
            select(backends.c.position, before_queued).where(backends.c.project == scope.project)
        ).all()
    return min((position for row in found for position in row if position is not None), default=None)


def _readable(masked_filter: str) -> str:
    """The id may have stood where a number has to."""
    try:
        parse_filter(masked_filter)
    except FilterError:
        return f"trace = {ERASED}"
    return masked_filter


def mask_backends(records: Records, scope: Scope, masked: Callable[[str], str]) -> None:
    """For an erasure. A filter that has lost a name would choose other runs than it was meant to."""
    with records.writing() as connection:
        for backend in read_backends(connection, scope):
            texts = {name: getattr(backend, name) for name in ("filter", "failure", "loss")}
            values: dict[str, Any] = {name: new for name, old in texts.items() if (new := masked(old)) != old}
            if "filter" in values:
                values["filter"] = _readable(values["filter"])
                values |= {"paused": True, "failure": _ERASED_FILTER, "revision": backend.revision + 1}
                values["stalled_ns"] = backend.stalled_ns or time.time_ns()
            if values:
                connection.execute(backends.update().where(is_backend(scope, backend)).values(values))
