"""Each process inspects its own arrivals, and adds what it finds to the project's stored tally."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import msgspec
from sqlalchemy import Connection, select

from butfor.server.capture.arrivals import Arrivals
from butfor.server.capture.inspection import FORGOTTEN_AFTER_NS, Inspector, Tally
from butfor.server.model.scope import Scope
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.records import Records
from butfor.server.store.tables.capture import capture_tallies
from butfor.server.store.upserts import insert

logger = logging.getLogger(__name__)

_SECONDS_A_ROUND = 0.015  # the job has a round each second
_SAVE_EVERY_SECONDS = 10
_HANDING_IN = "handing in tallies"
_PATIENCE_SECONDS = 20
_RETRY_SECONDS = 1

Change = Callable[[Tally], object]


class Review:
    """One project's, in one process."""

    def __init__(self, records: Records, project_id: str, inspector: Callable[[], Inspector]) -> None:
        self.arrivals = Arrivals()
        self._records, self._project_id, self._inspector = records, project_id, inspector
        self._lock = threading.Lock()
        self._unsaved, self._saved_at = Tally(), 0.0

    @property
    def has_work(self) -> bool:
        return bool(self.arrivals or self._unsaved.libraries)

    def _inspect_one(self, inspector: Inspector) -> None:
        if self.arrivals:
            inspector.inspect(self._unsaved, self.arrivals.take())

    def _count(self, inspector: Inspector) -> None:
        for name, count in self.arrivals.take_counts().items():
            inspector.library(self._unsaved, name).records += count

    def _stored(self, connection: Connection) -> Tally:
        stored = connection.scalar(select(capture_tallies.c.tally).filter_by(project=self._project_id))
        return msgspec.convert(stored, Tally) if stored else Tally(self._unsaved.since_ns)

    def _save(self, change: Change | None = None) -> None:
        with self._records.writing() as connection:
            tally = self._stored(connection)
            tally.add(self._unsaved)
            tally.forget_before(time.time_ns() - FORGOTTEN_AFTER_NS)
            if change:
                change(tally)
            values = {"tally": msgspec.to_builtins(tally)}
            statement = insert(capture_tallies).values(project=self._project_id, **values)
            connection.execute(statement.on_conflict_do_update(index_elements=["project"], set_=values))
        self._unsaved, self._saved_at = Tally(), time.monotonic()

    def work(self) -> Iterator[None]:
        inspector, until = self._inspector(), time.thread_time() + _SECONDS_A_ROUND
        while self.arrivals and time.thread_time() < until:
            with self._lock:
                self._inspect_one(inspector)
        with self._lock:
            self._count(inspector)
            if self._unsaved.libraries and time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
                self._save()
        yield

    def hand_in(self, change: Change | None = None) -> None:
        """Stores all that has arrived here so far, and then changes the stored tally."""
        with self._lock:
            self._count(inspector := self._inspector())
            for _ in range(len(self.arrivals)):
                self._inspect_one(inspector)
            if change or self._unsaved.libraries:
                self._save(change)

    def tally(self) -> Tally:
        with self._records.reading() as connection:
            tally = self._stored(connection)
        tally.forget_before(time.time_ns() - FORGOTTEN_AFTER_NS)
        return tally


class Reviews:
    def __init__(self, records: Records, inspector_of: Callable[[Scope], Inspector]) -> None:
        self._records, self._inspector_of = records, inspector_of
        self._by_project: dict[str, Review] = {}
        self._handing_in = records.peers.underway(_HANDING_IN)
        records.peers.on_change(_HANDING_IN, self._begin_handing_in)

    def has(self, scope: Scope) -> bool:
        return scope.project in self._by_project

    def of(self, scope: Scope) -> Review:
        if not self.has(scope):
            project = Scope(scope.project, "admin")
            review = Review(self._records, project.project, lambda: self._inspector_of(project))
            self._by_project.setdefault(project.project, review)
        return self._by_project[scope.project]

    def gather(self, scope: Scope, change: Change | None = None) -> None:
        """The stored tally takes in what has arrived in any process so far, and is then changed."""
        self._records.peers.announce(_HANDING_IN)
        for _ in "until each has begun", "until each has ended":
            if not self._handing_in.have_ended(_PATIENCE_SECONDS):
                raise StoreUnavailableError("Another process has not yet handed in what it has captured")
        self.of(scope).hand_in(change)

    def _begin_handing_in(self) -> None:
        """In a thread of its own, since a notice holds up every request and may not write."""
        if reviews := list(self._by_project.values()):
            (underway := ExitStack()).enter_context(self._handing_in.change())
            threading.Thread(target=_hand_in, args=(reviews, underway), name=_HANDING_IN, daemon=True).start()


def _hand_in(reviews: list[Review], underway: ExitStack) -> None:
    """It does not give up: what it held would else come back into the tally after an erasure."""
    with underway:
        while reviews:
            try:
                reviews[-1].hand_in()
                reviews.pop()
            except StoreUnavailableError as error:
                logger.debug("A capture tally has to wait. %s.", error)
                time.sleep(_RETRY_SECONDS)
