"""`Peers` among the processes of a cluster, through PostgreSQL."""

import hashlib
import logging
import math
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson
from sqlalchemy import Connection

from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster import presence
from butfor.server.store.cluster.coordination import NOW_NS, Coordination
from butfor.server.store.cluster.locks import LockSessions, SharedLock
from butfor.server.store.cluster.presence import Member, Presence
from butfor.server.store.cluster.topics import COUNT_CHANGES, Topics
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import ROWS, Lock, Peers, Topic
from butfor.server.store.underway import ChangesUnderway

logger = logging.getLogger(__name__)

_BEAT_SECONDS = 1.0
_GLANCE_SECONDS = 0.02
_MOST_PROCESSES = 128
_BARRIER = "barrier of "
_NEXT_TIME = f"""
UPDATE cluster_clocks SET given_ns = greatest(given_ns + 1, {NOW_NS})
WHERE name = 'versions' RETURNING given_ns
"""


class _UnderwayEverywhere(ChangesUnderway):
    def __init__(self, wait_for_all: Callable[[float | None], bool]) -> None:
        super().__init__()
        self._wait_for_all = wait_for_all

    def have_ended(self, seconds: float | None = None) -> bool:
        return self._wait_for_all(seconds)


class ClusterPeers(Peers):
    is_alone = False

    def __init__(self, url: str) -> None:
        super().__init__()
        self.coordination = Coordination(url, self.id)
        self.cipher = Cipher()  # of the reports
        self._topics = Topics(self.coordination)
        self._lock_sessions = LockSessions(self.coordination)
        self._is_worker = False
        self._reporters: dict[str, Callable[[], Any]] = {}
        self._members: dict[str, Member] = {}
        self._opened_reports = lru_cache(_MOST_PROCESSES)(self._open_reports)  # each job reads each beat's
        self._passed: dict[str, int] = {}  # the latest barrier, by topic
        self._passing: dict[str, dict[int, Collection[Future[None]]]] = {}  # what each later one waits for
        self._closing = threading.Event()
        self._presence: Presence | None = None
        self._join()
        self._keeper = threading.Thread(target=self._keep, name="butfor-presence", daemon=True)
        self._keeper.start()

    def _new_lock(self, name: str) -> Lock:
        return SharedLock(name, self._lock_sessions, self.catch_up)

    def require_held(self) -> None:
        self._lock_sessions.require_held()

    def before_commit(self, connection: Connection, changed_tables: Collection[str]) -> None:
        if changed_tables:
            connection.exec_driver_sql(COUNT_CHANGES, (sorted(changed_tables),))
            self.require_held()

    def on_change(self, topic: Topic, notice: Callable[[], object]) -> None:
        self._topics.listen(topic if isinstance(topic, str) else topic.name, notice)

    def announce(self, topic: str) -> None:
        self._topics.announce(topic)

    def version(self, topic: str) -> int:
        return self._topics.version(topic)

    def require_joined(self) -> None:
        if self._presence is None:
            raise StoreUnavailableError("The record store failed: the connection to it is lost")

    def catch_up(self) -> None:
        self.require_joined()
        self._topics.catch_up()

    def _new_underway(self, name: str) -> ChangesUnderway:
        return _UnderwayEverywhere(lambda seconds: self._wait_at_barrier(_BARRIER + name, seconds))

    def _wait_at_barrier(self, topic: str, seconds: float | None) -> bool:
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        barrier = self._topics.announce(topic)
        presence.wake_all(self.coordination)
        while not presence.all_have_passed(self.coordination, topic, barrier):
            if time.monotonic() >= deadline:
                return False
            time.sleep(_GLANCE_SECONDS)
        self.catch_up()
        return True

    def now_ns(self) -> int:
        return int(self.coordination.rows(_NEXT_TIME)[0][0])

    def begin_working(self) -> None:
        self._is_worker = True
        presence.wake_all(self.coordination)

    def is_mine(self, work: str) -> bool:
        """By rendezvous hashing, so that a worker that joins or leaves moves only its own share."""
        workers = (process_id for process_id, member in self._members.items() if member.is_worker)
        return self.id == max(
            workers, key=lambda worker: hashlib.sha256(f"{worker} {work}".encode()).digest(), default=None
        )

    def is_alive(self, process_id: str) -> bool:
        return process_id == self.id or presence.lives(self.coordination, process_id)

    def report(self, name: str, make: Callable[[], Any]) -> None:
        self._reporters = self._reporters | {name: make}

    def reports(self, name: str) -> dict[str, Any]:
        told = {
            process_id: self._opened_reports(member.sealed_reports)
            for process_id, member in self._members.items()
            if member.sealed_reports and process_id != self.id
        }
        return {process_id: reports[name] for process_id, reports in told.items() if name in reports}

    def _open_reports(self, sealed: bytes) -> Any:
        return orjson.loads(self.cipher.open(sealed))

    def _join(self) -> None:
        """No barrier waits for a process that has left, so the rows that it makes before catching up fail.

        It shows itself before it catches up, so that no barrier falls between the two.
        """
        joined = Presence(self.coordination)
        try:
            self._topics.catch_up()
            for _ in "the requests", "the writes that outlast them":
                ChangesUnderway.have_ended(self.underway(ROWS))
            self._beat(joined)
        except Exception:
            joined.close()
            raise
        self._presence = joined

    def _keep(self) -> None:
        while not self._closing.is_set():
            try:
                if self._presence is None:
                    self._join()
                    logger.info("PostgreSQL answers again.", extra={"event": "cluster_joined"})
                else:
                    self._stay(self._presence)
            except StoreUnavailableError as error:
                if self._presence is not None:
                    logger.warning("Requests are refused. %s.", error, extra={"event": "cluster_left"})
                    lost, self._presence, self._members = self._presence, None, {}
                    lost.close()
                self.coordination.close_idle()
                self._closing.wait(_BEAT_SECONDS / 2)
            except Exception:  # without this thread, the process would be cut off for good
                logger.exception("The process could not keep its place in the cluster.")
                self._closing.wait(_BEAT_SECONDS)

    def _stay(self, present: Presence) -> None:
        try:
            self._topics.catch_up()
        except StoreUnavailableError:  # whether the process has left is for its own session to show
            pass
        except Exception:
            logger.exception("A change by another process could not be taken in.")
        self._pass_barriers()
        self._beat(present)
        present.rest(5 * _GLANCE_SECONDS if self._passing else _BEAT_SECONDS)

    def _pass_barriers(self) -> None:
        """A barrier is passed once all that was underway on taking notice of it has ended."""
        for topic, barrier in self._topics.counts.items():
            if topic.startswith(_BARRIER) and barrier > self._passed.get(topic, 0):
                waiting = self._passing.setdefault(topic, {})
                waiting.setdefault(barrier, self.underway(topic.removeprefix(_BARRIER)).begun())
                if passed := [one for one, begun in waiting.items() if all(c.done() for c in begun)]:
                    self._passed[topic] = max(passed)
                    self._passing[topic] = {one: waiting[one] for one in waiting if one > max(passed)}
        self._passing = {topic: waiting for topic, waiting in self._passing.items() if waiting}

    def _beat(self, present: Presence) -> None:
        present.say(self._is_worker, self._passed, self._sealed_reports())
        members = present.members()
        if members.keys() != self._members.keys():
            present.forget_the_dead()
        self._members = members

    def _sealed_reports(self) -> bytes:
        reports = {}
        for name, make in self._reporters.items():
            try:
                reports[name] = orjson.Fragment(orjson.dumps(make()))
            except Exception:  # which must not end the process's presence
                logger.exception("The report “%s” could not be made.", name)
        return self.cipher.seal(orjson.dumps(reports)) if reports else b""

    def close(self) -> None:
        self._closing.set()
        with suppress(StoreUnavailableError):
            presence.wake_all(self.coordination)
        self._keeper.join(2 * _BEAT_SECONDS)
        if self._presence is not None:
            self._presence.close()
        self.coordination.close_idle()
