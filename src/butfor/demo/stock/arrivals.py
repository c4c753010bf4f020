"""When customers write in: mostly by day, and less at weekends."""

import random
from bisect import bisect_left
from datetime import datetime, timedelta
from itertools import accumulate

_BY_HOUR = (3, 2, 2, 2, 2, 3, 4, 5, 8, 10, 11, 11, 10, 10, 9, 9, 9, 9, 10, 10, 9, 7, 5, 4)
_AT_WEEKENDS = 0.5
_SATURDAY = 5
_STEP = timedelta(minutes=5)
_BEFORE_THE_GROWTH = 0.03  # of the demand at the end


def arrivals(
    count: int, since: datetime, until: datetime, chance: random.Random, daily_growth: float = 1
) -> list[datetime]:
    """In order. Each falls in its own equal share of the demand, so that chance leaves no day empty."""
    steps = [since + n * _STEP for n in range((until - since) // _STEP)]
    reach = (_BEFORE_THE_GROWTH + daily_growth ** ((when - until) / timedelta(days=1)) for when in steps)
    demand = list(accumulate(_demand(when) * share for when, share in zip(steps, reach, strict=True)))
    shares = ((place + chance.random()) / count for place in range(count))
    return sorted(
        steps[bisect_left(demand, share * demand[-1])] + chance.random() * _STEP for share in shares
    )


def _demand(when: datetime) -> float:
    return _BY_HOUR[when.hour] * (_AT_WEEKENDS if when.weekday() >= _SATURDAY else 1)
