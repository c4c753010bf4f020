"""A trace with a row that cannot be read must not hold up a job, and so all later traces, for good."""

import logging
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from butfor.server.store.errors import StoreUnavailableError

logger = logging.getLogger(__name__)

Key = TypeVar("Key")
Value = TypeVar("Value")


def readable(
    read: Callable[[list[str]], Mapping[Key, Value]], trace_ids: Collection[str]
) -> dict[Key, Value]:
    """What `read` gives, without the traces on which it fails. Halving finds those."""
    wanted = list(trace_ids)
    try:
        return dict(read(wanted))
    except StoreUnavailableError:
        raise
    except Exception:
        if len(wanted) <= 1:
            logger.exception("Trace %s could not be read, and is passed over", "".join(wanted))
            return {}
    half = len(wanted) // 2
    return readable(read, wanted[:half]) | readable(read, wanted[half:])
