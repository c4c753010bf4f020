"""How many runs to read at once, when one may hold a thousand times as much as the next."""

from collections.abc import Iterable, Iterator

from butfor.server.store.run_walk import Walked

FIRST_SPANS = 50
MOST_SPANS = 2000
WANTED_BYTES = 4 * 2**20


class Batches:
    """Whole runs. After each batch, `weigh` it, and the next is sized to match."""

    def __init__(self, runs: Iterable[Walked]) -> None:
        self._runs = runs
        self._room = FIRST_SPANS
        self._spans = 0

    def __iter__(self) -> Iterator[list[str]]:
        batch: list[str] = []
        for run in self._runs:
            if batch and self._spans + run.spans > self._room:
                yield batch
                batch, self._spans = [], 0
            batch.append(run.trace_id)
            self._spans += run.spans
        if batch:
            yield batch

    def weigh(self, size_bytes: int) -> None:
        fitting = WANTED_BYTES * self._spans // max(size_bytes, 1)
        self._room = min(fitting, 4 * self._room, MOST_SPANS)
