"""A reader does a job's work itself, so that it sees all that was sent. Under heavy ingest it cannot wait."""

import time
from collections.abc import Callable

from butfor.server.model.scope import Scope
from butfor.server.store import askers
from butfor.server.store.peers import Lock
from butfor.server.store.stores import Stores

PATIENCE_SECONDS = 0.2  # of a whole request, however many tables it brings up to date
FEW_ROWS = 2000

_GLANCE_SECONDS = 0.01


def catch_up(stores: Stores, project: Scope, rows: int, lock: Lock, step: Callable[[], bool]) -> bool:
    """Takes steps until one finds no work, and tells whether it came that far. About `rows` are waiting.

    It gives up only for a request that reads, with more than a few rows to do, and while more arrive.
    """
    through_ns = stores.writer.committed_through(project)
    is_patient = rows <= FEW_ROWS or askers.seconds_waited() is None
    while is_patient or not has_waited() or stores.writer.committed_through(project) == through_ns:
        askers.stop_if_left()
        if not lock.acquire(blocking=is_patient):
            time.sleep(_GLANCE_SECONDS)
            stores.peers.catch_up()
            continue
        try:
            with askers.to_its_end():
                if not step():
                    return True
        finally:
            lock.release()
    return False


def has_waited() -> bool:
    return (askers.seconds_waited() or 0) > PATIENCE_SECONDS
