"""Stands between a batch's lanes and the records, through which any process watches and stops it."""

import threading

from butfor.server.model.scope import Scope
from butfor.server.playground.lanes import Lane
from butfor.server.playground.parts import INTERRUPTED, BatchParts, PartRow
from butfor.server.store.errors import StoreUnavailableError

_GLANCE_SECONDS = 0.25


class Minder:
    def __init__(
        self, store: BatchParts, scope: Scope, lanes: list[tuple[PartRow, Lane]], is_closing: threading.Event
    ) -> None:
        self._store, self._scope, self._is_closing = store, scope, is_closing
        self._unended = lanes
        self.thread = threading.Thread(target=self._mind, name="mind a batch", daemon=True)

    def stop(self) -> None:
        for _, lane in self._unended:
            lane.stop()

    def _mind(self) -> None:
        while self._unended:
            self._unended[0][1].wait(_GLANCE_SECONDS)
            try:
                self._glance()
            except StoreUnavailableError:
                is_running = any(lane.is_running for _, lane in self._unended)
                if not is_running and self._is_closing.wait(_GLANCE_SECONDS):
                    return

    def _glance(self) -> None:
        if any(
            part.state == "stopping" for part in self._store.of(self._scope, self._unended[0][0].batch_id)
        ):
            self.stop()
        for part, lane in self._unended:
            if lane.is_running:
                continue
            if lane.was_cut_short and self._is_closing.is_set():
                lane.problem = INTERRUPTED
            self._store.end(
                self._scope, part, "stopped" if lane.was_cut_short else "finished", lane.problem or ""
            )
            self._unended = [one for one in self._unended if one[0] is not part]
