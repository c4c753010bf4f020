"""When customers write in: mostly by day, and less at weekends."""

import random
from bisect import bisect_left
from datetime import datetime, timedelta
from itertools import accumulate

_BY_HOUR = (1, 1, 1, 1, 1, 2, 3, 5, 8, 10, 11, 11, 10, 10, 9, 9, 9, 9, 10, 10, 9, 6, 4, 2)
_AT_WEEKENDS = 0.5
_SATURDAY = 5


def arrivals(count: int, since: datetime, until: datetime, chance: random.Random) -> list[datetime]:
    """In order. Each falls in its own equal share of the demand, so that chance leaves no day empty."""
    minutes = [since + timedelta(minutes=n) for n in range((until - since) // timedelta(minutes=1))]
    demand = list(accumulate(map(_demand, minutes)))
    shares = ((place + chance.random()) / count for place in range(count))
    return [
        minutes[bisect_left(demand, share * demand[-1])] + timedelta(seconds=chance.uniform(0, 60))
        for share in shares
    ]


def _demand(when: datetime) -> float:
    return _BY_HOUR[when.hour] * (_AT_WEEKENDS if when.weekday() >= _SATURDAY else 1)
