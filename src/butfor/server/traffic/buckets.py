"""A question's range, cut into buckets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile
from zoneinfo import ZoneInfo

import re2

from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.metrics import MAX_BUCKETS, Period, Question
from butfor.server.model.time import moment, nanoseconds

WHOLE = "whole"

_SIZE = re2.compile(r"([1-9]\d{0,3})([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_USUAL_SIZES = ("10s", "1m", "5m", "15m", "1h", "3h", "1d", "1w")
_USUAL_BUCKETS = 100
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Buckets:
    size: str
    starts: tuple[int, ...]
    until_ns: int

    def periods(self) -> list[Period]:
        ends = (*self.starts[1:], self.until_ns)
        return [Period(moment(start), moment(end)) for start, end in zip(self.starts, ends, strict=True)]


def buckets_of(question: Question, now: datetime) -> Buckets:
    zone, until = _zone(question.time_zone), _checked(question.until or now)
    since = _checked(question.since) if question.since else max(until - _DAY, _EARLIEST)
    if since >= until:
        raise BadQuestionError("The range is empty: since must lie before until, which is now unless given.")
    size = question.bucket.strip().lower()
    if size == WHOLE:
        return Buckets(size, (nanoseconds(since),), nanoseconds(until))
    size = _usual_size(until - since) if size == "auto" else size
    if (until - since) / (length := _length(size)) > MAX_BUCKETS:
        raise BadQuestionError(
            f"Buckets of {size} would cut this range into more than {MAX_BUCKETS:,}. "
            f"Take larger ones, such as {_usual_size(until - since)}, or a shorter range."
        )
    edges = takewhile(lambda edge: edge < until, _edges(since.astimezone(zone), length))
    starts = sorted({since, *(edge for edge in edges if edge > since)})
    return Buckets(size, tuple(map(nanoseconds, starts)), nanoseconds(until))


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadQuestionError(f"“{name[:60]}” is not a time zone, such as Europe/Berlin or UTC.") from None


def _checked(when: datetime) -> datetime:
    when = when.replace(tzinfo=when.tzinfo or UTC)
    if not _EARLIEST <= when <= _LATEST:
        raise BadQuestionError("A range lies between the years 1970 and 2200.")
    return when.astimezone(UTC)


def _length(size: str) -> timedelta:
    if not (found := _SIZE.fullmatch(size)):
        raise BadQuestionError(
            f"“{size[:60]}” is no bucket. Give auto, whole, or a size such as 5m, 1h, 1d or 1w."
        )
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def _usual_size(range: timedelta) -> str:
    fitting = (size for size in _USUAL_SIZES if range / _length(size) <= _USUAL_BUCKETS)
    return next(fitting, f"{math.ceil(range / _WEEK / _USUAL_BUCKETS)}w")


def _edges(since: datetime, length: timedelta) -> Iterator[datetime]:
    """From a local midnight on. Beyond an hour they follow the wall clock, so a day may have 25 hours."""
    origin = since.replace(hour=0, minute=0, second=0, microsecond=0)
    if not length % _WEEK:
        origin -= since.weekday() * _DAY
    if length <= _HOUR:
        origin = origin.astimezone(UTC)
        origin += (since - origin) // length * length
    return ((origin + number * length).astimezone(UTC) for number in count())
