"""Nanoseconds since 1970, as OTLP counts time, and back."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

SECOND = 1_000_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def moment(nanoseconds: int) -> datetime:
    return _EPOCH + nanoseconds // 1000 * _MICROSECOND


def nanoseconds(when: datetime) -> int:
    """A time with no zone is in UTC."""
    return (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // _MICROSECOND * 1000


def milliseconds_between(start_ns: int, end_ns: int) -> float:
    return max(end_ns - start_ns, 0) / 1e6
