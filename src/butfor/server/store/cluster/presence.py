"""Which processes live. One does for as long as PostgreSQL has the session in which it says so."""

from collections.abc import Mapping
from dataclasses import dataclass

from psycopg.types.json import Jsonb

from butfor.server.store.cluster.coordination import Coordination, Session
from butfor.server.store.cluster.postgres import failing_as_unavailable

SILENCE_SECONDS = 30

_CHANNEL = "butfor"
_SUFFIX = " presence"
LIVING = f"""(
    SELECT split_part(application_name, ' ', 2) AS id, backend_start FROM pg_stat_activity
    WHERE datname = current_database() AND starts_with(application_name, 'butfor ')
        AND right(application_name, {len(_SUFFIX)}) = '{_SUFFIX}'
) AS living"""
_SAY = """
INSERT INTO cluster_processes VALUES (%s, now(), %s, %s, %s) ON CONFLICT (id) DO UPDATE
SET (seen_at, is_worker, barriers_passed, reports)
    = (excluded.seen_at, excluded.is_worker, excluded.barriers_passed, excluded.reports)
"""
_MEMBERS = f"""
SELECT id, is_worker, reports, greatest(seen_at, backend_start) < now() - make_interval(secs => %s)
FROM {LIVING} LEFT JOIN cluster_processes USING (id)
"""
_CUT_OFF = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND split_part(application_name, ' ', 2) = %s
"""
_FORGET_THE_DEAD = f"""
DELETE FROM cluster_processes WHERE seen_at < now() - interval '2 s' AND id NOT IN (SELECT id FROM {LIVING})
"""


@dataclass(frozen=True, slots=True)
class Member:
    is_worker: bool
    sealed_reports: bytes | None


def wake_all(coordination: Coordination) -> None:
    coordination.rows("SELECT pg_notify(%s, '')", _CHANNEL)


def all_have_passed(coordination: Coordination, topic: str, barrier: int) -> bool:
    lagging = f"SELECT 1 FROM {LIVING} LEFT JOIN cluster_processes USING (id) "
    return not coordination.rows(
        lagging + "WHERE coalesce((barriers_passed ->> %s)::bigint, 0) < %s", topic, barrier
    )


def lives(coordination: Coordination, process_id: str) -> bool:
    return bool(coordination.rows(f"SELECT 1 FROM {LIVING} WHERE id = %s", process_id))


class Presence:
    """For one thread at a time. After an error it is over, and the process needs another."""

    def __init__(self, coordination: Coordination) -> None:
        self._id = coordination.process_id
        with failing_as_unavailable():
            self._session: Session = coordination.new_session()
            name = f"butfor {self._id}{_SUFFIX}"
            self._session.execute("SELECT set_config('application_name', %s, false)", [name])
            self._session.execute(f"LISTEN {_CHANNEL}")

    def say(self, is_worker: bool, barriers_passed: Mapping[str, int], sealed_reports: bytes) -> None:
        with failing_as_unavailable():
            self._session.execute(_SAY, [self._id, is_worker, Jsonb(barriers_passed), sealed_reports])

    def members(self) -> dict[str, Member]:
        """One that has gone silent is cut off, since it may hang with locks in hand."""
        members = {}
        with failing_as_unavailable():
            found = self._session.execute(_MEMBERS, [SILENCE_SECONDS]).fetchall()
            for process_id, is_worker, reports, is_silent in found:
                if is_silent and process_id != self._id:
                    self._session.execute(_CUT_OFF, [process_id])
                else:
                    members[process_id] = Member(bool(is_worker), reports)
        return members

    def forget_the_dead(self) -> None:
        with failing_as_unavailable():
            self._session.execute(_FORGET_THE_DEAD)

    def rest(self, seconds: float) -> None:
        """Or until some process calls `wake_all`."""
        with failing_as_unavailable():
            list(self._session.notifies(timeout=seconds, stop_after=1))

    def close(self) -> None:
        self._session.close()
