"""Times of arrival for several writers.

Each reserves the times of its rows before it inserts them. `committed_through` rises over a reservation
once it and all earlier ones are over, and only then is its request answered.
"""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from psycopg.types.json import Jsonb

from butfor.server.model.time import SECOND
from butfor.server.store.arrival_clock import ArrivalClock, Fence, Turn
from butfor.server.store.cluster.coordination import NOW_NS, Session
from butfor.server.store.cluster.engine import ServerEngine
from butfor.server.store.cluster.peers import ClusterPeers
from butfor.server.store.cluster.presence import LIVING
from butfor.server.store.cluster.topics import COUNT_CHANGES
from butfor.server.store.errors import StoreUnavailableError

logger = logging.getLogger(__name__)

_TOPIC = "arrivals"
_TO_BEGIN_NS = 5 * SECOND
_STALLED_NS = 10 * SECOND  # after an insert should have begun. Until it is over, none could be answered
_HANGING_NS = 120 * SECOND
_PATIENCE_SECONDS = 10
_GLANCE_SECONDS = 0.005
_REAP_EVERY_SECONDS = 0.5

_HOLD_THE_CLOCK = """
SET LOCAL idle_in_transaction_session_timeout = '10s';
SELECT FROM cluster_clocks WHERE name = 'arrivals' FOR UPDATE
"""
_ADVANCE = f"""
UPDATE cluster_clocks SET given_ns = greatest(given_ns, {NOW_NS}) + %s WHERE name = 'arrivals'
    AND %s IN (SELECT id FROM {LIVING})
    AND NOT EXISTS (SELECT FROM cluster_commits WHERE begin_by_ns < {NOW_NS} - {_STALLED_NS})
RETURNING given_ns, {NOW_NS} + {_TO_BEGIN_NS}
"""
_RAISE_WATERMARKS = """
WITH over AS (
    DELETE FROM cluster_commits
    WHERE first_ns < ALL (SELECT first_ns FROM cluster_commits WHERE NOT is_over) RETURNING last_arrivals
)
INSERT INTO cluster_arrivals
SELECT key, max(value::bigint) FROM over, jsonb_each_text(last_arrivals) GROUP BY key
ON CONFLICT (project) DO UPDATE
SET committed_ns = greatest(cluster_arrivals.committed_ns, excluded.committed_ns)
"""
_ABANDONED = f"""
SELECT first_ns, begin_by_ns FROM cluster_commits WHERE NOT is_over AND begin_by_ns < {NOW_NS} AND (
    process = %s AND first_ns != %s
    OR process NOT IN (SELECT id FROM {LIVING})
    OR begin_by_ns < {NOW_NS} - {_HANGING_NS}
)
"""


class SharedArrivalClock(ArrivalClock):
    def __init__(self, peers: ClusterPeers, engine: ServerEngine, installation: str) -> None:
        super().__init__({})
        self._installation, self._peers = installation, peers
        self._id, self._coordination, self._engine = peers.id, peers.coordination, engine
        self._reading = threading.Lock()
        self._read_through_ns = 0
        self._in_hand_ns = 0
        self._read_watermarks()
        peers.on_change(_TOPIC, self._read_watermarks)
        self._closing = threading.Event()
        threading.Thread(target=self._reap, name="butfor-abandoned-inserts", daemon=True).start()

    def _read_watermarks(self) -> None:
        """They rise in the order of the reservations, so one time says which are new."""
        with self._reading:
            risen = "SELECT project, committed_ns FROM cluster_arrivals WHERE committed_ns > %s"
            found = dict(self._coordination.rows(risen, self._read_through_ns))
            self._committed.update(found)
            self._read_through_ns = max(found.values(), default=self._read_through_ns)

    def not_before(self, received_ns: int) -> None:
        later = (
            "UPDATE cluster_clocks SET given_ns = %s WHERE name = 'arrivals' AND given_ns < %s RETURNING 1"
        )
        self._coordination.rows(later, received_ns, received_ns)

    def adopt(self, latest: Mapping[str, int]) -> None:
        """The last arrival in each project, of rows that were copied in while no writer ran."""
        self.not_before(max(latest.values(), default=0))
        with self._holding_the_clock() as session:
            session.execute(
                "INSERT INTO cluster_commits VALUES (0, %s, 0, %s)", [self._id, Jsonb(dict(latest))]
            )
            self._end(session, [0])
        self._read_watermarks()

    @contextmanager
    def turn(self, last_places: Mapping[str, int]) -> Iterator[Turn]:
        """A failed insert may yet land, so its reservation stays until it is reaped."""
        try:
            turn = self._reserve(last_places)
            yield turn
            with self._holding_the_clock() as session:
                self._end(session, [turn.first_ns])
        finally:
            self._in_hand_ns = 0
        self._wait_for_those_through(turn.first_ns)

    def settle(self) -> None:
        with self._holding_the_clock() as session:
            given = session.execute("SELECT given_ns FROM cluster_clocks WHERE name = 'arrivals'").fetchall()
        self._wait_for_those_through(given[0][0])

    @contextmanager
    def _holding_the_clock(self) -> Iterator[Session]:
        with self._coordination.transaction() as session:
            session.execute(_HOLD_THE_CLOCK)
            yield session

    def _reserve(self, last_places: Mapping[str, int]) -> Turn:
        last_place = max(last_places.values())
        with self._holding_the_clock() as session:
            given = session.execute(_ADVANCE, [last_place + 1, self._id]).fetchone()
            self._peers.require_joined()  # one that is coming back already counts as living
            if not given:
                raise StoreUnavailableError("The span store failed: an earlier insert has not ended")
            last_ns, begin_by_ns = given
            first_ns = self._in_hand_ns = last_ns - last_place
            last_arrivals = {project: first_ns + place for project, place in last_places.items()}
            session.execute(
                "INSERT INTO cluster_commits VALUES (%s, %s, %s, %s)",
                [first_ns, self._id, begin_by_ns, Jsonb(last_arrivals)],
            )
        return Turn(first_ns, Fence(self._fence_id(first_ns), begin_by_ns))

    def _fence_id(self, first_ns: int) -> str:
        return f"butfor-{self._installation}-{first_ns}"

    def _end(self, session: Session, reservations: list[int]) -> None:
        session.execute("UPDATE cluster_commits SET is_over = true WHERE first_ns = ANY(%s)", [reservations])
        if session.execute(_RAISE_WATERMARKS).rowcount:
            session.execute(COUNT_CHANGES, [[_TOPIC]])

    def _wait_for_those_through(self, first_ns: int) -> None:
        began = time.monotonic()
        while self._coordination.rows("SELECT 1 FROM cluster_commits WHERE first_ns <= %s LIMIT 1", first_ns):
            if (waited := time.monotonic() - began) > _PATIENCE_SECONDS:
                raise StoreUnavailableError("The span store failed: an earlier insert has not ended")
            time.sleep(max(_GLANCE_SECONDS, waited / 20))
        self._read_watermarks()

    def _reap(self) -> None:
        while not self._closing.wait(_REAP_EVERY_SECONDS):
            try:
                if abandoned := dict(self._coordination.rows(_ABANDONED, self._id, self._in_hand_ns)):
                    self._engine.end_inserts(list(map(self._fence_id, abandoned)), max(abandoned.values()))
                    with self._holding_the_clock() as session:
                        self._end(session, list(abandoned))
            except StoreUnavailableError:
                logger.debug("An abandoned insert could not be ended", exc_info=True)
            except Exception:  # without this thread, one failed insert would hold up all later ones
                logger.exception("An abandoned insert could not be ended.")

    def close(self) -> None:
        self._closing.set()
