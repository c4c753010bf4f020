"""About how many rows `runs` has. It only chooses between ways of reading that give the same."""

import math
import time

from butfor.server.store.engine import Engine

SHORT_ROWS = 20_000  # one query merges so many in the time that two others take

_COUNT_EVERY_SECONDS = 30


class TableLength:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._rows, self._counted_at = 0, -math.inf

    def rows(self) -> int:
        if time.monotonic() - self._counted_at > _COUNT_EVERY_SECONDS:
            ((self._rows,),) = self._engine.rows("SELECT count() FROM runs", {})
            self._counted_at = time.monotonic()
        return self._rows

    def is_short(self) -> bool:
        return self.rows() < SHORT_ROWS
