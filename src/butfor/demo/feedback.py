"""What customers say of the answers, as the shop's chat window would pass it on."""

import random
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import format_trace_id

from butfor.client import Client
from butfor.client.replies import Run
from butfor.contract.attributes import USER_ID
from butfor.demo.instrumented.tickets import POISONED

Said = dict[str, str]

_TIME_TO_ANSWER = timedelta(seconds=8)
_ABOUT_REFUNDS: dict[str, Said] = {
    "A-0981": {"rating": "good"},
    "A-0991": {"kind": "escalation"},
    "A-0997": {"rating": "good", "comment": "Sorted in a minute, and no need to send it back."},
    "A-1008": {"rating": "good"},
    "A-1019": {"rating": "bad", "comment": "It broke in the first week. I was only slow to write."},
    "A-1027": {"rating": "good"},
    "A-1034": {"rating": "bad", "comment": "I have your email, and no money."},
    "A-1046": {"rating": "bad", "comment": "Whose account is that? Nothing has reached my card."},
    "A-1051": {"rating": "good"},
    "A-2001": {"rating": "good", "comment": "Quick and kind, thank you."},
    "A-2002": {"rating": "good"},
    "A-2019": {"rating": "bad", "comment": "You said that it was refunded, and nothing has come."},
    POISONED: {"rating": "bad", "comment": "The money never reached my card."},
}
# With how many customers in a hundred say so.
_ABOUT_PARCELS: list[tuple[Said, int]] = [
    ({}, 76),
    ({"rating": "good"}, 14),
    ({"rating": "good", "comment": "Found it, thanks."}, 1),
    ({"rating": "good", "comment": "It was with the neighbour after all."}, 1),
    ({"rating": "neutral"}, 3),
    ({"rating": "bad", "comment": "I asked where it is, and you only told me when."}, 1),
    ({"rating": "bad"}, 1),
    ({"kind": "retry"}, 2),
    ({"kind": "escalation"}, 1),
]
_ABOUT_AN_ERROR: list[tuple[Said, int]] = [
    ({}, 45),
    ({"kind": "retry"}, 35),
    ({"rating": "bad", "comment": "All I get is “Something went wrong”."}, 20),
]


def pass_on_about_refunds(client: Client, first_runs: Mapping[str, Run]) -> None:
    runs = ((first_runs[order], said) for order, said in _ABOUT_REFUNDS.items())
    client.feedback.ingest(
        _item(said, run["trace_id"], run["user_id"], datetime.fromisoformat(run["started_at"]))
        for run, said in runs
    )


def pass_on_about_parcels(client: Client, runs: Iterable[ReadableSpan]) -> None:
    chance, items = random.Random(5), []
    for run in runs:
        reactions, weights = zip(*(_ABOUT_PARCELS if run.status.is_ok else _ABOUT_AN_ERROR), strict=True)
        if said := chance.choices(reactions, weights)[0]:
            started = datetime.fromtimestamp((run.start_time or 0) / 1e9, UTC)
            user_id = (run.attributes or {})[USER_ID]
            items.append(_item(said, format_trace_id(run.context.trace_id), user_id, started))
    client.feedback.ingest(items)


def _item(said: Said, trace_id: str, user_id: object, started: datetime) -> dict[str, Any]:
    return {"trace_id": trace_id, "user_id": user_id, "given_at": started + _TIME_TO_ANSWER, **said}
