"""A project's backends: setting them, showing them, and keeping a lane at work for each."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from datetime import datetime

from sqlalchemy import Connection

from butfor.server.access.errors import ForbiddenError
from butfor.server.forwarding import gauges
from butfor.server.forwarding.backends import is_backend, is_run_of, read_backends
from butfor.server.forwarding.delivery import send_test, takes_logs
from butfor.server.forwarding.lane import Lane, work_name
from butfor.server.forwarding.model import (
    MAX_BACKENDS,
    BackendRow,
    BackendState,
    ForwardingBackend,
    ForwardingBackends,
    ForwardingTest,
)
from butfor.server.forwarding.parcels import Packer
from butfor.server.forwarding.queues import AllSpans, queue_of, skipping
from butfor.server.forwarding.settings import BackendChange, NewBackend, Since, check, columns_of
from butfor.server.forwarding.transports import transport_to
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment, nanoseconds
from butfor.server.outgoing.addresses import origin
from butfor.server.parts import Parts
from butfor.server.store.tables.forwarding import forwarded_runs as runs
from butfor.server.store.tables.forwarding import forwarding_backends as backends

_TEST_SECONDS = 10


def _managed(scope: Scope) -> Scope:
    if not scope.manages_server:
        raise ForbiddenError("Only who manages the server may say where it sends data.")
    return Scope(scope.project, "admin")


def _moment(time_ns: int | None) -> datetime | None:
    return moment(time_ns) if time_ns else None


def _age(time_ns: int) -> float:
    return max(time.time_ns() - time_ns, 0) / SECOND if time_ns else 0


class Forwarding:
    def __init__(self, parts: Parts, ingest_is_busy: Callable[[], bool]) -> None:
        self._parts, self._stores, self._ingest_is_busy = parts, parts.stores, ingest_is_busy
        self._lock = threading.Lock()
        self._lanes: dict[tuple[str, str], Lane] = {}  # by project and backend
        gauges.BACKLOG.set_function(lambda: sum(lane.backlog.spans for lane in self._all_lanes()))
        gauges.FAILING.set_function(lambda: sum(lane.is_failing for lane in self._all_lanes()))
        gauges.LAG.set_function(
            lambda: max((_age(lane.backlog.oldest_ns) for lane in self._all_lanes()), default=0)
        )
        parts.on_interrupt(lambda: self._each_lane(Lane.stop))
        parts.on_close(lambda: self._each_lane(Lane.join))

    def _all_lanes(self) -> list[Lane]:
        return list(self._lanes.values())

    def _each_lane(self, step: Callable[[Lane], None]) -> None:
        with self._lock:
            for lane in self._all_lanes():
                step(lane)

    def work(self, project: Scope) -> Iterator[None]:
        """In every worker, since they share out backends and not projects."""
        self._tend(project)
        yield from ()  # the lanes pace themselves

    def _tend(self, project: Scope) -> None:
        stores, verdicts, makeups = self._stores, self._parts.verdict_index, self._parts.run_index.makeups
        with self._lock:
            if self._parts.is_closing.is_set() or "worker" not in self._parts.settings.roles:
                return
            ours = (one for one in self._rows(project) if stores.peers.is_mine(work_name(project, one)))
            found = {(project.project, backend.id): backend for backend in ours}
            for key in [key for key in self._lanes if key[0] == project.project and key not in found]:
                (lane := self._lanes.pop(key)).stop()
                lane.join()
            for key, backend in found.items():
                if key not in self._lanes:
                    self._lanes[key] = Lane(self._parts, project, backend, self._ingest_is_busy)
                news = [stores.writer.committed_through(project)]
                if backend.filter:
                    news += verdicts.explained_through(project), verdicts.version(project)
                    news += stores.signals.version(project), makeups.registered_through(project)
                self._lanes[key].tell(backend, news)

    def _rows(self, project: Scope) -> list[BackendRow]:
        if not self._stores.records.has_rows(project, backends):
            return []
        with self._stores.records.reading() as connection:
            return read_backends(connection, project)

    def _named(self, connection: Connection, project: Scope, name: str) -> BackendRow:
        for backend in read_backends(connection, project, backends.c.name == name):
            return backend
        raise NotFoundError(f"No backend is named “{name}”.")

    def failing(self, scope: Scope) -> int:
        if not scope.may("govern") or scope.tenant:
            return 0
        return len(self._stores.records.rows(scope, backends, backends.c.failures > 0, ~backends.c.paused))

    def all(self, scope: Scope) -> ForwardingBackends:
        shown = [self._shown(scope, backend) for backend in self._rows(scope)]
        return ForwardingBackends(shown, self._stores.is_trial)

    def add(self, scope: Scope, asked: NewBackend) -> ForwardingBackend:
        project = _managed(scope)
        backend = BackendRow(secrets.token_hex(6), created_ns=time.time_ns(), **columns_of(asked))
        backend.stalled_ns = backend.created_ns if backend.paused else None
        check(backend)
        self._start_at(project, backend, asked.since)
        with self._stores.records.writing() as connection:
            others = read_backends(connection, project)
            if any(other.name == backend.name for other in others):
                raise BadQuestionError(f"A backend is named “{backend.name}” already.")
            if len(others) >= MAX_BACKENDS:
                raise BadQuestionError(f"A project can forward to {MAX_BACKENDS} backends at most.")
            connection.execute(backends.insert().values(project=project.project, **asdict(backend)))
        self._tend(project)
        return self._shown(scope, backend)

    def change(self, scope: Scope, name: str, asked: BackendChange) -> ForwardingBackend:
        """Whatever is changed, a backend that was failing is tried again at once."""
        project, now = _managed(scope), time.time_ns()
        with self._stores.records.writing() as connection:
            old = self._named(connection, project, name)
            new = replace(old, **columns_of(asked), revision=old.revision + 1, retry_ns=None)
            check(new)
            if origin(new.url) != origin(old.url) and old.headers and asked.headers is None:
                raise BadQuestionError("Its headers were meant for another host. Give them again, or none.")
            if new.route != old.route:
                new.failures = 0
            if new.paused:
                new.stalled_ns = new.stalled_ns or now
            elif not new.failures:
                new.stalled_ns, new.failure = None, ""
            if asked.since is not None:
                self._restart(connection, project, old, new, asked.since)
            elif new.filter != old.filter:
                self._judge_again(connection, project, old, new)
            connection.execute(backends.update().where(is_backend(project, new)).values(asdict(new)))
        self._tend(project)
        return self._shown(scope, new)

    def _start_at(self, project: Scope, backend: BackendRow, since: Since) -> None:
        now = backend.verdicts_position = backend.signals_position = self._stores.peers.now_ns()
        since_ns = now if since == "now" else max(nanoseconds(since), 0)
        if since_ns > now + 60 * SECOND:
            raise BadQuestionError("Forwarding starts now or in the past. To start later, pause it.")
        queue = AllSpans(self._stores, project, backend)
        backend.since_ns = min(since_ns, now)
        backend.position = queue.committed_ns if since == "now" else min(since_ns - 1, queue.committed_ns)
        backend.stalled_ns = backend.stalled_ns and now
        if not backend.filter and (waiting := queue.backlog().spans) > backend.max_backlog_spans:
            raise BadQuestionError(
                f"{waiting:,} spans have arrived since then, and its backlog may hold "
                f"{backend.max_backlog_spans:,}. Choose a later time, or raise that bound."
            )

    def _restart(
        self, connection: Connection, project: Scope, old: BackendRow, new: BackendRow, since: Since
    ) -> None:
        """What waits from before the new start is skipped, and what was sent after it is sent again."""
        self._start_at(project, new, since)
        new.epoch += 1
        passed = queue_of(self._stores, project, old).backlog(through_ns=new.position)
        if (tally := skipping(passed.spans, passed.oldest_ns, "it was set to start later")).skipped:
            new.skipped, new.loss, new.lost_ns = new.skipped + tally.skipped, tally.loss, time.time_ns()
            new.oldest_skipped_ns = new.oldest_skipped_ns or passed.oldest_ns
            gauges.count(tally)
        if new.oldest_skipped_ns and new.oldest_skipped_ns > new.position:
            new.oldest_skipped_ns = None
        connection.execute(runs.delete().where(is_run_of(project, new)))

    def _judge_again(self, connection: Connection, project: Scope, old: BackendRow, new: BackendRow) -> None:
        """Nothing that still waits may go by a filter that has been taken back."""
        new.epoch += 1
        new.verdicts_position = new.signals_position = self._stores.peers.now_ns()
        if old.filter and (backlog := queue_of(self._stores, project, old).backlog()).spans:
            new.position = min(new.position, backlog.oldest_ns - 1)
        connection.execute(runs.delete().where(is_run_of(project, new), runs.c.is_queued | (not new.filter)))

    def remove(self, scope: Scope, name: str) -> None:
        project = _managed(scope)
        with self._stores.records.writing() as connection:
            backend = self._named(connection, project, name)
            connection.execute(runs.delete().where(is_run_of(project, backend)))
            connection.execute(backends.delete().where(is_backend(project, backend)))
        self._tend(project)

    def test(self, scope: Scope, name: str) -> ForwardingTest:
        project = _managed(scope)
        with self._stores.records.reading() as connection:
            backend = self._named(connection, project, name)
        span = Packer(self._stores, self._parts.capture, project, backend.content).test_span()
        if self._stores.is_trial:
            return ForwardingTest(
                False, "This server runs on a trial restore, and sends nothing.", span.trace_id
            )
        with closing(transport_to(backend, _TEST_SECONDS)) as transport:
            if (answer := send_test(transport, span)).kind != "accepted":
                return ForwardingTest(False, answer.sentence, span.trace_id)
            about_logs = " It takes no log records." if backend.logs and not takes_logs(transport) else ""
        return ForwardingTest(True, f"It accepted a test span.{about_logs}", span.trace_id)

    def _shown(self, scope: Scope, backend: BackendRow) -> ForwardingBackend:
        project = Scope(scope.project, "admin")
        backlog = queue_of(self._stores, project, backend).backlog()
        undecided = AllSpans(self._stores, project, backend).backlog().spans if backend.filter else 0
        state: BackendState = "failing" if backend.failures else "sending" if backlog.spans else "current"

        def readable(sentence: str) -> str | None:
            """What a backend says may quote content."""
            return (sentence if scope.may("content") else sentence.partition(" It said: ")[0]) or None

        return ForwardingBackend(
            name=backend.name,
            url=backend.url,
            protocol=backend.protocol,
            header_names=sorted(backend.headers),
            filter=backend.filter if scope.may("content") else None,
            content=backend.content,
            logs=backend.logs,
            max_backlog_spans=backend.max_backlog_spans,
            max_backlog_hours=backend.max_backlog_hours,
            state="paused" if backend.paused else state,
            since=moment(backend.since_ns),
            backlog_spans=backlog.spans,
            lag_seconds=_age(backlog.oldest_ns),
            undecided_spans=undecided,
            sent=backend.sent,
            trimmed=backend.trimmed,
            refused=backend.refused,
            skipped=backend.skipped,
            oldest_skipped_at=_moment(backend.oldest_skipped_ns),
            last_sent_at=_moment(backend.sent_ns),
            failure=readable(backend.failure),
            stalled_since=_moment(backend.stalled_ns),
            retry_at=None if backend.paused else _moment(backend.retry_ns),
            loss=readable(backend.loss),
            lost_at=_moment(backend.lost_ns),
            created_at=moment(backend.created_ns),
        )
