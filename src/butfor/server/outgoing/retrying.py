"""When to try again."""

import math
import random
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Retry-After is a number of seconds or a date."""
    given = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(float(given), 0) if math.isfinite(float(given)) else None
    with suppress(ValueError, OverflowError):
        when = parsedate_to_datetime(given)
        return max((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    return None


def backoff(failures: int, *, first: float, longest: float, asked: float | None = None) -> float:
    """Seconds. They double with each failure in a row, and are as many as asked, up to `longest`."""
    doubled = min(first * 2.0 ** min(failures - 1, 30), longest) * random.uniform(0.8, 1)
    return min(max(doubled, asked or 0), longest)
