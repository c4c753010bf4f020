"""What each project's model calls have used, and the cap on that."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from sqlalchemy import Connection, Row, func, select

from butfor.server.model.scope import Scope
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.settings import Period
from butfor.server.store.records import Records
from butfor.server.store.tables.judges import model_spend
from butfor.server.store.upserts import insert

_NANO = 10**9
_AMOUNTS = ("calls", "tokens", "unpriced_tokens", "nanodollars")


@dataclass(frozen=True, slots=True)
class Cap:
    usd: float
    tokens: int  # of models without a price
    period: Period


@dataclass(frozen=True, slots=True)
class Use:
    tokens: int
    cost: float | None  # None where the model has no price

    def amounts(self) -> dict[str, int]:
        return {
            "calls": 1,
            "tokens": self.tokens,
            "unpriced_tokens": self.tokens if self.cost is None else 0,
            "nanodollars": math.ceil(round((self.cost or 0) * _NANO, 3)),
        }


@dataclass(frozen=True, slots=True)
class Reservation:
    row: dict[str, str]
    most: Use


@dataclass(slots=True)
class SpendLine:
    provider: str
    model: str
    purpose: str
    calls: int
    tokens: int
    unpriced_tokens: int
    usd: float


@dataclass(slots=True)
class Spend:
    """Of the present period. A call that is under way counts at the most that it can cost."""

    period: Period
    resets_at: datetime
    usd: float
    cap_usd: float
    unpriced_tokens: int
    cap_tokens: int
    lines: list[SpendLine]


def period_around(period: Period, day: date) -> tuple[date, datetime]:
    """Its first day, and the moment at which it ends."""
    first = day if period == "day" else day.replace(day=1)
    following = day + timedelta(1) if period == "day" else (first + timedelta(32)).replace(day=1)
    return first, datetime.combine(following, time(), UTC)


class Spending:
    def __init__(self, records: Records, cap: Cap) -> None:
        self._records = records
        self._cap = cap

    def reserve(self, scope: Scope, provider: str, model: str, purpose: str, most: Use) -> Reservation:
        """Checked and entered in one transaction, so neither a race nor a crash gets past the cap."""
        now = datetime.now(UTC)
        row = {"project": scope.project, "day": now.date().isoformat()}
        row |= {"provider": provider, "model": model, "purpose": purpose}
        with self._records.writing() as connection:
            spent = self._spend(connection, scope, now.date())
            if most.cost is None and spent.unpriced_tokens + most.tokens > spent.cap_tokens:
                raise _over(f"{spent.cap_tokens:,} tokens", spent, now)
            if most.cost is not None and spent.usd + most.cost > spent.cap_usd:
                raise _over(f"${spent.cap_usd:,.12g}", spent, now)
            _add(connection, row, most.amounts())
        return Reservation(row, most)

    def settle(self, reservation: Reservation, used: Use | None) -> None:
        """With None, the endpoint did no work."""
        reserved, amounts = reservation.most.amounts(), used.amounts() if used else {}
        with self._records.writing() as connection:
            _add(connection, reservation.row, {key: amounts.get(key, 0) - reserved[key] for key in _AMOUNTS})

    def spend(self, scope: Scope) -> Spend:
        with self._records.reading() as connection:
            return self._spend(connection, scope, datetime.now(UTC).date())

    def _spend(self, connection: Connection, scope: Scope, today: date) -> Spend:
        first, end = period_around(self._cap.period, today)
        names = (model_spend.c.provider, model_spend.c.model, model_spend.c.purpose)
        rows = connection.execute(
            select(*names, *(func.sum(model_spend.c[name]).label(name) for name in _AMOUNTS))
            .where(model_spend.c.project == scope.project, model_spend.c.day >= first.isoformat())
            .where(model_spend.c.calls > 0)
            .group_by(*names)
            .order_by(*names)
        ).all()
        return Spend(
            period=self._cap.period,
            resets_at=end,
            usd=sum(row.nanodollars for row in rows) / _NANO,
            cap_usd=self._cap.usd,
            unpriced_tokens=sum(row.unpriced_tokens for row in rows),
            cap_tokens=self._cap.tokens,
            lines=[_line(row) for row in rows],
        )


def _add(connection: Connection, row: dict[str, str], amounts: dict[str, int]) -> None:
    added = {name: model_spend.c[name] + amount for name, amount in amounts.items()}
    statement = insert(model_spend).values({**row, **amounts})
    connection.execute(statement.on_conflict_do_update(index_elements=model_spend.primary_key, set_=added))


def _over(cap: str, spent: Spend, now: datetime) -> ProviderError:
    message = (
        f"The call could take the project over its spending cap of {cap} a {spent.period}. "
        f"The count starts again at {spent.resets_at:%Y-%m-%d %H:%M} UTC."
    )
    return ProviderError("over_cap", message, (spent.resets_at - now).total_seconds())


def _line(row: Row[Any]) -> SpendLine:
    usd = row.nanodollars / _NANO
    return SpendLine(row.provider, row.model, row.purpose, row.calls, row.tokens, row.unpriced_tokens, usd)
