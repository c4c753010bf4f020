"""Spares a shared server most of its looks at the projects of tests that have ended.

Tests make projects by the hundred, and each job would look at each some thirty times to find nothing.
A project that the running test has used in any way is treated just as in production.
"""

import math
import time
from functools import cache
from multiprocessing.sharedctypes import RawValue

_AFTERMATH_SECONDS = 3
_DEFAULT_SETTLE_SECONDS = 5
_SHORTEST_REST_SECONDS = 30  # the longest in production


@cache
def start_of_the_test():
    """By the monotonic clock, in memory that the servers share."""
    return RawValue("d", 0)


def note_new_test():
    start_of_the_test().value = time.monotonic()


def let_rest(test_began, environment):
    """In the server's process, before it starts."""
    from butfor.server import background

    settle_seconds = float(environment.get("BUTFOR_SETTLE_SECONDS", _DEFAULT_SETTLE_SECONDS))
    aftermath = _AFTERMATH_SECONDS + min(settle_seconds, _DEFAULT_SETTLE_SECONDS)

    class Turns(background.Turns):
        def take(self, project_id, now):
            stirred_at, last_turn = self._stirred_at[project_id], self._last_turn.get(project_id, -math.inf)
            is_past = stirred_at < test_began.value and (quiet := last_turn - stirred_at) > aftermath
            if is_past and now - last_turn < max(quiet, _SHORTEST_REST_SECONDS):
                return False
            return super().take(project_id, now)

    background.Turns = Turns
