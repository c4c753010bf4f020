"""Hands out a project's arrivals in stretches, so that any number of workers can explain them side by side.

A stretch lies in a slot, which is two cursors and a lock. Whoever finds one unfinished and unlocked does it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from butfor.server.model.scope import Scope
from butfor.server.store.peers import Lock
from butfor.server.store.spans import Arrivals
from butfor.server.store.stores import Stores

MOST_WORKERS = 64

_EXPLAINED = "verdicts.explained"
_ALL_ROWS = 1_000_000  # of a stretch that was measured out before


@dataclass(frozen=True, slots=True)
class _Slot:
    number: int
    after_ns: int
    through_ns: int

    @property
    def is_open(self) -> bool:
        return self.after_ns < self.through_ns


class Stretches:
    def __init__(self, stores: Stores) -> None:
        self._stores, self._cursors = stores, stores.cursors

    def done_through(self, scope: Scope) -> int:
        """A time of arrival."""
        return self._cursors.get(scope, _EXPLAINED)

    def handed_out_through(self, scope: Scope) -> int:
        return max(self.done_through(scope), *(slot.through_ns for slot in self._slots(scope)))

    def begin_anew(self, project: Scope) -> None:
        with self._lock(project):
            # The latest first, or a crash could leave an earlier one looking done.
            for slot in sorted(self._slots(project), key=lambda slot: -slot.through_ns):
                if slot.through_ns:
                    self._set(project, slot.number, "through", 0)
            self._cursors.set(project, _EXPLAINED, 0)

    @contextmanager
    def next(self, project: Scope, through_ns: int, rows: int) -> Iterator[Arrivals | None]:
        """It is done when the block ends without an error."""
        if self.done_through(project) >= through_ns or not (taken := self._take(project, through_ns, rows)):
            yield None
            return
        number, lock, arrivals = taken
        try:
            yield arrivals
            self._finish(project, number, arrivals.through_ns)
        finally:
            lock.release()

    def _take(self, project: Scope, through_ns: int, rows: int) -> tuple[int, Lock, Arrivals] | None:
        with self._lock(project):
            after_ns = self.handed_out_through(project)
            for slot in sorted(self._slots(project), key=lambda slot: not slot.is_open):
                if not slot.is_open and after_ns >= through_ns:
                    self._move_on(project)
                    break
                lock = self._stores.peers.lock(f"stretch {slot.number} of {project.project}")
                if lock.acquire(blocking=False):
                    try:
                        return slot.number, lock, self._fill(project, slot, after_ns, through_ns, rows)
                    except BaseException:
                        lock.release()
                        raise
        return None

    def _fill(self, project: Scope, slot: _Slot, after_ns: int, through_ns: int, rows: int) -> Arrivals:
        self._stores.writer.require_room()
        if slot.is_open:
            return self._stores.spans.arrivals(project, slot.after_ns, slot.through_ns, _ALL_ROWS)
        arrivals = self._stores.spans.arrivals(project, after_ns, through_ns, rows)
        if slot.after_ns != after_ns:
            self._set(project, slot.number, "after", after_ns)
        self._set(project, slot.number, "through", arrivals.through_ns)
        return arrivals

    def _finish(self, project: Scope, number: int, through_ns: int) -> None:
        with self._lock(project):
            slots = self._slots(project)
            if slots[number].through_ns != through_ns:  # all has begun anew
                return
            if any(slot.is_open for slot in slots if slot.number != number):
                self._set(project, number, "after", through_ns)
                self._move_on(project)
            else:
                self._cursors.set(project, _EXPLAINED, self.handed_out_through(project))

    def _move_on(self, project: Scope) -> None:
        beginnings = (slot.after_ns for slot in self._slots(project) if slot.is_open)
        if (done_ns := min(beginnings, default=self.handed_out_through(project))) > self.done_through(
            project
        ):
            self._cursors.set(project, _EXPLAINED, done_ns)

    def _slots(self, scope: Scope) -> list[_Slot]:
        get, done_ns = self._cursors.get, self.done_through(scope)
        return [
            _Slot(n, max(get(scope, f"verdicts.{n}.after"), done_ns), get(scope, f"verdicts.{n}.through"))
            for n in range(MOST_WORKERS)
        ]

    def _set(self, project: Scope, number: int, end: str, position: int) -> None:
        self._cursors.set(project, f"verdicts.{number}.{end}", position)

    def _lock(self, project: Scope) -> Lock:
        return self._stores.peers.lock(f"stretches of {project.project}")
