"""Limits on guessing. Only failures count."""

import hmac
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ipaddress import IPv6Address, ip_address, ip_network

from limits import RateLimitItem, RateLimitItemPerHour, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from sqlalchemy import select

from butfor.server.access.errors import RateLimitedError
from butfor.server.model.time import SECOND
from butfor.server.store.records import Records
from butfor.server.store.tables.people import sign_in_failures

OF_AN_ACCOUNT_FROM_AN_ADDRESS = RateLimitItemPerMinute(10, 5)
FROM_AN_ADDRESS = RateLimitItemPerMinute(50, 5)
# Above what one address can try in an hour, so that one address cannot lock a person out.
OF_AN_ACCOUNT = RateLimitItemPerHour(200)
MAX_WAITING = 16

_Counter = tuple[RateLimitItem, str]


def _network(address: str) -> str:
    """Whoever has one IPv6 address has the 2^64 beside it."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return address
    if isinstance(parsed, IPv6Address):
        return str(parsed.ipv4_mapped or ip_network((int(parsed), 64), strict=False))
    return address


def _counters(address: str, email: str) -> list[_Counter]:
    network = _network(address)
    of_account = [(OF_AN_ACCOUNT_FROM_AN_ADDRESS, f"{network} {email}"), (OF_AN_ACCOUNT, email)]
    return [(FROM_AN_ADDRESS, network), *(of_account if email else ())]


class _FailuresInMemory:
    """A lone server's, which a restart forgets."""

    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def spent_until(self, counter: _Counter) -> float:
        """0 while attempts are left."""
        return 0 if self._limiter.test(*counter) else self._limiter.get_window_stats(*counter).reset_time

    def add(self, counters: Sequence[_Counter]) -> None:
        for counter in counters:
            self._limiter.hit(*counter)


class _SharedFailures:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._secret = records.installation_key("failed sign-ins").secret

    def _mark(self, counter: _Counter) -> str:
        limit, whose = counter
        return hmac.digest(self._secret, limit.key_for(whose).encode(), "sha256")[:16].hex()

    def spent_until(self, counter: _Counter) -> float:
        until = sign_in_failures.c.until_ns
        counting = select(until).filter_by(counter=self._mark(counter)).where(until > time.time_ns())
        last_allowed = counting.order_by(until.desc()).offset(counter[0].amount - 1).limit(1)
        with self._records.reading() as connection:
            until_ns: int = connection.scalar(last_allowed) or 0
        return until_ns / SECOND

    def add(self, counters: Sequence[_Counter]) -> None:
        now = self._records.peers.now_ns()
        rows = [
            {"counter": self._mark(one), "until_ns": now + one[0].get_expiry() * SECOND} for one in counters
        ]
        with self._records.writing() as connection:
            connection.execute(sign_in_failures.delete().where(sign_in_failures.c.until_ns <= now))
            connection.execute(sign_in_failures.insert(), rows)


class Attempts:
    def __init__(self, records: Records) -> None:
        self._failures = _FailuresInMemory() if records.peers.is_alone else _SharedFailures(records)
        self._places = threading.Semaphore(MAX_WAITING)

    def require_some_left(self, address: str, email: str = "") -> None:
        if until := max(map(self._failures.spent_until, _counters(address, email))):
            seconds = max(math.ceil(until - time.time()), 1)
            wait = f"{math.ceil(seconds / 60)} minutes" if seconds > 60 else "a minute"
            raise RateLimitedError(f"Too many attempts have failed. Try again in {wait}.", seconds)

    def count_failure(self, address: str, email: str = "") -> None:
        self._failures.add(_counters(address, email))

    @contextmanager
    def place_in_line(self) -> Iterator[None]:
        """Each attempt that waits holds a thread, which other requests need."""
        if not self._places.acquire(blocking=False):
            raise RateLimitedError("Many are signing in just now. Try again.", 1)
        try:
            yield
        finally:
            self._places.release()
