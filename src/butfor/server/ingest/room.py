"""The memory that exports may take. One waits for its part before its body is read, so a refusal is cheap."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

SMALL_BYTES = 128 * 1024
# Python's exporters try six times within ten seconds, and are told to pause for one.
PATIENCE_SECONDS = 1.0

_BOOKING_SECONDS = 1.0  # or a few slow senders could keep all others out


class OverloadedError(Exception):
    def __init__(self) -> None:
        super().__init__("The server is busy. Send the request again shortly.")


class Place:
    """One export's part: what it has booked, or what has arrived of it if that is more."""

    def __init__(self, resize_room: Callable[[int, int], bool]) -> None:
        self._resize_room = resize_room
        self._booked = self._arrived = 0

    def _set(self, booked: int, arrived: int) -> bool:
        more_taken = max(booked, arrived) - max(self._booked, self._arrived)
        more_arrived = arrived - self._arrived
        self._booked, self._arrived = booked, arrived
        return self._resize_room(more_taken, more_arrived)

    def book(self, size: int) -> None:
        self._set(size, self._arrived)

    def fill(self, size: int) -> None:
        if not self._set(self._booked, size):
            raise OverloadedError

    def leave(self) -> None:
        self._set(0, 0)


class Room:
    """Lives on the event loop. A quarter is kept for small exports, and for those that outgrow a booking."""

    def __init__(self, capacity: int) -> None:
        self.taken = 0
        self.arrived = 0  # the rest of what is taken is only booked
        self._capacity = capacity
        self._bookable = capacity * 3 // 4
        self._queue: dict[Place, tuple[int, asyncio.Event]] = {}

    @asynccontextmanager
    async def place(self, expected: int) -> AsyncIterator[Place]:
        """Raises OverloadedError if none comes free in time."""
        place = Place(self._resize)
        try:
            if expected > SMALL_BYTES:
                await self._await_turn(place, min(expected, self._bookable))
            lapse = asyncio.get_running_loop().call_later(_BOOKING_SECONDS, place.book, 0)
            try:
                yield place
            finally:
                lapse.cancel()
        finally:
            place.leave()

    async def _await_turn(self, place: Place, size: int) -> None:
        self._queue[place] = size, (admitted := asyncio.Event())
        try:
            self._admit()
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    await admitted.wait()
        finally:
            if self._queue.pop(place, None):
                self._admit()
        if not admitted.is_set():
            raise OverloadedError

    def _resize(self, more_taken: int, more_arrived: int) -> bool:
        self.taken += more_taken
        self.arrived += more_arrived
        if more_taken < 0:
            self._admit()
        return more_taken <= 0 or self.taken <= self._capacity

    def _admit(self) -> None:
        while self._queue:
            place, (size, admitted) = next(iter(self._queue.items()))
            if self.taken + size > self._bookable:
                return
            del self._queue[place]
            place.book(size)
            admitted.set()
