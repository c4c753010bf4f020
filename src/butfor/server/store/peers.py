"""What a process must agree on with the others that share its stores."""

import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Protocol
from weakref import WeakValueDictionary

from sqlalchemy import Connection, Table

from butfor.server.store.underway import ChangesUnderway

Topic = Table | str

ROWS = "rows"  # are underway from their making until they are committed


class Lock(Protocol):
    def acquire(self, blocking: bool = True) -> bool: ...

    def release(self) -> None: ...

    def __enter__(self) -> object: ...

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
        /,
    ) -> None: ...


@contextmanager
def if_free(lock: Lock) -> Iterator[bool]:
    """Gives whether it has taken the lock, for which it does not wait."""
    is_taken = lock.acquire(blocking=False)
    try:
        yield is_taken
    finally:
        if is_taken:
            lock.release()


class Peers:
    """For a process that has none. `cluster.peers.ClusterPeers` keeps the same promises among several."""

    is_alone = True

    def __init__(self) -> None:
        self.id = secrets.token_hex(8)  # new at each start
        self._making = threading.Lock()
        self._locks: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._underway: dict[str, ChangesUnderway] = {}
        self._announced: Counter[str] = Counter()
        self._latest_ns = 0

    def lock(self, name: str) -> Lock:
        """Held by one thread of one process, which may take it again. Taking it catches up.

        A thread that has lost it, with its connection, can no longer write to any store.
        """
        with self._making:
            if (lock := self._locks.get(name)) is None:
                lock = self._locks[name] = self._new_lock(name)
            return lock

    def _new_lock(self, name: str) -> Lock:
        return threading.RLock()

    def require_held(self) -> None:
        """Before each write. Raises StoreUnavailableError if this thread has lost a lock that it took."""

    def on_change(self, topic: Topic, notice: Callable[[], object]) -> None:
        """`notice` is called in a cluster after any process has written to the table, or announced the topic.

        It may be called from any thread, and again. It may read the records. It must not wait for a
        lock that is held while a store is used.
        """

    def before_commit(self, connection: Connection, changed_tables: Collection[str]) -> None:
        pass

    def announce(self, topic: str) -> None:
        """Of a change outside the records. Writing to a table announces it by itself."""
        self._announced[topic] += 1

    def version(self, topic: str) -> int:
        """Changes whenever any process has announced the topic."""
        return self._announced[topic]

    def catch_up(self) -> None:
        """Take notice of all that others have changed. It is done each second, and before each request."""

    def underway(self, name: str) -> ChangesUnderway:
        """Its `have_ended` waits for the changes of every process, and until each has caught up."""
        with self._making:
            return self._underway.setdefault(name, self._new_underway(name))

    def _new_underway(self, name: str) -> ChangesUnderway:
        return ChangesUnderway()

    def now_ns(self) -> int:
        """Later than any time that a process was given before, whatever the machines' clocks say."""
        with self._making:
            self._latest_ns = max(self._latest_ns + 1, time.time_ns())
            return self._latest_ns

    def not_before(self, given_ns: int) -> None:
        """Of a time that was given before this process started."""
        self._latest_ns = max(self._latest_ns, given_ns)

    def begin_working(self) -> None:
        """From now on this process is one of the workers."""

    def is_mine(self, work: str) -> bool:
        """Which worker should do it. Two may think so while one joins or leaves, so take a lock too."""
        return True

    def is_alive(self, process_id: str) -> bool:
        return process_id == self.id

    def report(self, name: str, make: Callable[[], Any]) -> None:
        """Lets the others see something that only this process knows, as JSON, about a second late."""

    def reports(self, name: str) -> dict[str, Any]:
        """Those of the other living processes, by their ids."""
        return {}

    def close(self) -> None:
        pass
