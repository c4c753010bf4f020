"""Gives rows their times of arrival, which only ever rise, even when the machine's clock does not."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Fence:
    """Lets another process make sure that an insert will never land, once its own has gone silent."""

    id: str
    begin_by_ns: int  # the engine refuses an insert that reaches it later


@dataclass(frozen=True, slots=True)
class Turn:
    first_ns: int  # the rows take this time and the next ones
    fence: Fence | None = None


class ArrivalClock:
    """For the only writer there is."""

    def __init__(self, latest: Mapping[str, int]) -> None:
        self._committed = dict(latest)
        self._given_ns = max(latest.values(), default=0)

    def committed_through(self, project_id: str) -> int:
        return self._committed.get(project_id, 0)

    def not_before(self, received_ns: int) -> None:
        self._given_ns = max(self._given_ns, received_ns)

    @contextmanager
    def turn(self, last_places: Mapping[str, int]) -> Iterator[Turn]:
        """Around one insert. `last_places` gives the place of each project's last row in it, from 0."""
        first_ns = max(self._given_ns, time.time_ns()) + 1
        self._given_ns = first_ns + max(last_places.values())
        yield Turn(first_ns)
        self._committed.update((project, first_ns + place) for project, place in last_places.items())

    def settle(self) -> None:
        """Returns once the inserts that other writers have begun are readable, or never will be."""

    def close(self) -> None:
        pass
