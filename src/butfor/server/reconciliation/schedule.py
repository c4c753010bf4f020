"""When a check is next due."""

from butfor.server.model.time import SECOND

MAX_AGE_NS = 7 * 86_400 * SECOND  # so long after its deadline, a record no longer tells what an action did

_LONGEST_WAIT_NS = 60 * SECOND
_LONGEST_RETRY_NS = 300 * SECOND
_POLLS_OF_A_LONG_WAIT = 50
_LAST_LOOK_NS = 2 * SECOND


def next_due(polls: int, observed_ns: int, ended_ns: int, deadline_ns: int, *, failed: bool) -> int | None:
    """After the poll with this number, from 0. None if there is no other.

    One poll falls just before the deadline, because what is confirmed then stands.
    """
    wait: int = SECOND << min(polls, 30)
    if observed_ns > deadline_ns:
        is_retried = failed and observed_ns < deadline_ns + MAX_AGE_NS
        return observed_ns + min(wait, _LONGEST_RETRY_NS) if is_retried else None
    wait = min(wait, max(_LONGEST_WAIT_NS, (deadline_ns - ended_ns) // _POLLS_OF_A_LONG_WAIT))
    last_look = deadline_ns - _LAST_LOOK_NS
    return min(observed_ns + wait, last_look if observed_ns < last_look else deadline_ns + 1)
