"""The thread that works for one backend, so that a slow one holds up nothing else."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import case, null

from butfor.server.forwarding import gauges
from butfor.server.forwarding.answers import Answer
from butfor.server.forwarding.backends import SupersededError, counted, is_backend, read_backends
from butfor.server.forwarding.choosing import Chooser
from butfor.server.forwarding.delivery import Delivery, HeldUpError
from butfor.server.forwarding.model import BackendRow, Backlog, Tally
from butfor.server.forwarding.parcels import Packer
from butfor.server.forwarding.queues import Batch, Queue, queue_of
from butfor.server.forwarding.transports import Transport, transport_to
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.outgoing.posting import StoppingError
from butfor.server.outgoing.retrying import backoff
from butfor.server.parts import Parts
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import if_free
from butfor.server.store.tables.forwarding import forwarding_backends as backends
from butfor.server.store.tables.privacy import erasures

logger = logging.getLogger(__name__)

MAX_BATCH = 512
REQUEST_SECONDS = 30
LONGEST_BACKOFF_SECONDS = 60
LONGEST_ASKED_SECONDS = 3600

_FIRST_BATCH = 64  # a batch grows while its rows fit in one request, which bounds what is read at once
_GLANCE_SECONDS = 2.0
_RECOUNT_SECONDS = 60
_REST_AFTER_ERROR_SECONDS = 10.0
_REST_PER_SECOND_WHILE_BUSY = 3


def work_name(project: Scope, backend: BackendRow) -> str:
    return f"forward to {project.project}/{backend.id}"


class Lane:
    def __init__(
        self, parts: Parts, project: Scope, backend: BackendRow, ingest_is_busy: Callable[[], bool]
    ) -> None:
        self.backlog, self.is_failing = Backlog(), False
        self._parts, self._stores, self._project = parts, parts.stores, project
        self._ingest_is_busy = ingest_is_busy
        self._id, self._epoch, self._revision = backend.id, backend.epoch, backend.revision
        self._route, self._sending = backend.route, parts.stores.peers.lock(work_name(project, backend))
        self._chooser = Chooser(parts, project)
        self._transport: Transport = transport_to(backend, REQUEST_SECONDS)
        self._limit = _FIRST_BATCH
        self._done: set[int] = set()  # beyond the stored position; after a crash they are sent again
        self._news: object = None
        self._counted: object = None
        self._counted_at = self._warned_at = -math.inf
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="butfor-forwarding", daemon=True)
        self._thread.start()

    def tell(self, backend: BackendRow, news: object) -> None:
        """Anything that differs from the last time may have given it work."""
        if backend.revision > self._revision and backend.route != self._route:
            self._hang_up()  # a request under the old settings need not be waited for
        if (backend.revision, news) != self._news:
            self._news = backend.revision, news
            self._wake.set()

    def _hang_up(self) -> None:
        self._transport.close()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._hang_up()

    def join(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._wake.clear()
            began = time.thread_time()
            try:
                with if_free(self._sending) as is_ours:  # a worker that had it may not have let go yet
                    rest = self._turn() if is_ours else _GLANCE_SECONDS
            except (SupersededError, StoppingError):
                self._revision, rest = -1, 0
            except Exception as error:
                extra = {"event": "forwarding_error", "destination": self._id}
                is_known = isinstance(error, StoreUnavailableError)
                logger.error("Forwarding has to wait. %s", error, exc_info=not is_known, extra=extra)
                self._stopping.wait(_REST_AFTER_ERROR_SECONDS)
                continue
            if self._ingest_is_busy():
                self._stopping.wait((time.thread_time() - began) * _REST_PER_SECOND_WHILE_BUSY)
            if not self._stopping.is_set():
                self._wake.wait(rest)
        self._hang_up()

    def _turn(self) -> float | None:
        """One step. Gives the seconds until the next, or None to wait for news."""
        if not (backend := self._backend()):
            return None
        queue, waits = queue_of(self._stores, self._project, backend), self._waits(backend)
        batch = None if waits else queue.batch(self._limit)
        if batch and self._is_erasing():
            batch, waits = None, _GLANCE_SECONDS
        has_more = bool(batch and self._send(backend, queue, batch))
        if backend.filter and not batch:
            has_more = self._chooser.step(backend)
        if has_more or waits:
            self._keep_bounded()
        else:
            self.backlog = Backlog()
        return 0 if has_more else min(waits, _GLANCE_SECONDS) or None

    def _backend(self) -> BackendRow | None:
        with self._stores.records.reading() as connection:
            found = read_backends(connection, self._project, backends.c.id == self._id)
        for backend in found:
            if backend.revision != self._revision:
                self._transport.close()
                self._route = backend.route
                self._transport, self._revision = transport_to(backend, REQUEST_SECONDS), backend.revision
                if self._stopping.is_set():
                    raise StoppingError
            if backend.epoch != self._epoch:
                self._done, self._epoch = set(), backend.epoch
            self.is_failing = bool(backend.failures) and not backend.paused
        return found[0] if found else None

    def _waits(self, backend: BackendRow) -> float:
        if backend.paused or self._stores.is_trial:
            return _GLANCE_SECONDS
        return max((backend.retry_ns or 0) - time.time_ns(), 0) / SECOND

    def _is_erasing(self) -> bool:
        """What a person has asked to have erased must not leave while the erasure is at work."""
        is_removing = erasures.c.step.in_(("finding", "removing", "masking"))
        return bool(self._stores.records.rows(self._project, erasures, is_removing))

    def _keep_bounded(self) -> None:
        if time.monotonic() < self._counted_at + _GLANCE_SECONDS or not (backend := self._backend()):
            return
        queue = queue_of(self._stores, self._project, backend)
        state = queue.committed_ns, backend, time.monotonic() // _RECOUNT_SECONDS
        is_overdue = self.backlog.spans and self.backlog.oldest_ns <= queue.too_old_ns()
        if state == self._counted and not is_overdue:
            return
        self._counted, self._counted_at, self.backlog = state, time.monotonic(), queue.backlog()
        if self.backlog.spans and (tally := queue.skip_excess(self.backlog)).skipped:
            self._note_loss(tally)
            self._counted_at = -math.inf

    def _send(self, backend: BackendRow, queue: Queue, batch: Batch) -> bool:
        """Whether there is more to do."""
        packer = Packer(self._stores, self._parts.capture, self._project, backend.content)
        arrivals = [at for at in batch.arrivals if at not in self._done]
        delivery = Delivery(self._transport, self._done, backend.failures, packer.test_span, packer.trim)
        try:
            rows, first_left_ns = packer.parcel(arrivals)
        except StoreUnavailableError:
            raise
        except Exception:  # one damaged row must not hold up the others for good
            if self._halve(len(arrivals)):
                return True
            logger.exception("A stored record could not be read, and is not forwarded")
            rows, first_left_ns = [], None
            delivery.tally = Tally(skipped=1, loss="A stored record could not be read.")
        began = time.monotonic()
        try:
            delivery.deliver(rows)
        except HeldUpError as error:
            if error.answer.kind == "broken":  # it may be too slow for so many
                self._halve(self._limit)
            self._note_failure(backend, error.answer, delivery.tally)
            return True
        through_ns = first_left_ns - 1 if first_left_ns else batch.through_ns
        has_recovered = rows or not backend.failures or through_ns >= queue.committed_ns
        has_more = queue.advance(
            batch, through_ns, counted(delivery.tally) | (_HEALTHY if has_recovered else {})
        )
        self._note_loss(delivery.tally)
        self._done = {at for at in self._done if at > through_ns}
        growth = 2 if time.monotonic() - began < REQUEST_SECONDS / 4 else 1
        self._limit = min(growth * (len(rows) if first_left_ns else self._limit), MAX_BATCH)
        self.is_failing &= not has_recovered
        return has_more

    def _halve(self, size: int) -> bool:
        self._limit = max(min(size, self._limit) // 2, 1)
        return size > 1

    def _note_failure(self, backend: BackendRow, answer: Answer, tally: Tally) -> None:
        failures, now = backend.failures + 1, time.time_ns()
        seconds = backoff(failures, first=1, longest=LONGEST_BACKOFF_SECONDS)
        seconds = max(seconds, min(answer.retry_seconds or 0, LONGEST_ASKED_SECONDS))
        failing = {"failures": failures, "failure": answer.sentence, "retry_ns": now + int(seconds * SECOND)}
        update = backends.update().where(is_backend(self._project, backend))
        with self._stores.records.writing() as connection:
            connection.execute(update.values(counted(tally)))
            is_unchanged = backends.c.revision == backend.revision
            connection.execute(
                update.where(is_unchanged).values(stalled_ns=backend.stalled_ns or now, **failing)
            )
        self._note_loss(tally)
        if failures == 1:
            extra = {"event": "forwarding_failed", "destination": self._id, "kind": answer.kind}
            logger.warning("A backend did not take a batch, which will be sent again.", extra=extra)

    def _note_loss(self, tally: Tally) -> None:
        gauges.count(tally)
        if (tally.skipped or tally.refused) and time.monotonic() > self._warned_at + _RECOUNT_SECONDS:
            self._warned_at, extra = time.monotonic(), {"event": "forwarding_lost", "destination": self._id}
            logger.warning(
                "Spans for a backend were %s.", "skipped" if tally.skipped else "refused", extra=extra
            )


# It may have been paused while the request was under way.
_HEALTHY: dict[str, Any] = {
    "failures": 0,
    "failure": "",
    "retry_ns": None,
    "stalled_ns": case((backends.c.paused, backends.c.stalled_ns), else_=null()),
}
