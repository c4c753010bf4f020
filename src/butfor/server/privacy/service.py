"""Erasure, retention and the holds that stop both."""

from collections.abc import Callable, Iterator

from butfor.server.capture.service import Capture
from butfor.server.ingest.erased import Erased
from butfor.server.ingest.receiver import Receiver
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.ledger.service import Ledger
from butfor.server.model.scope import Scope
from butfor.server.privacy.eraser import Eraser
from butfor.server.privacy.erasing import Means
from butfor.server.privacy.holds import Holds
from butfor.server.privacy.remover import Remover
from butfor.server.privacy.retention import Retention
from butfor.server.store.stores import Stores


class Privacy:
    def __init__(
        self,
        stores: Stores,
        ledger: Ledger,
        capture: Capture,
        erased: Erased,
        receiver: Receiver,
        run_index: RunIndex,
        verdict_index: VerdictIndex,
        forget_cached: Callable[[], None],
    ) -> None:
        self.holds = Holds(stores)
        self.remover = remover = Remover(stores, ledger, forget_cached)
        means = Means(stores, capture, receiver.refusals, run_index, verdict_index, self.holds, remover)
        self.eraser = Eraser(means, erased)
        self.retention = Retention(means)

    def release(self, scope: Scope, hold_id: str) -> None:
        """What the hold kept from an erasure or from expiry goes now."""
        self.holds.release(scope, hold_id)
        self.retention.sweep_soon(scope)
        self.eraser.look_again(scope)

    def work(self, project: Scope) -> Iterator[None]:
        """One job does both, so that no two change a row at once. Erasures go between a sweep's steps."""
        yield from self.eraser.work(project)
        for _ in self.retention.work(project):
            yield
            yield from self.eraser.work(project)
