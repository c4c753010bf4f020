"""What customers say of the answers, as the shop's chat window would pass it on."""

import random
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from butfor.client import Client
from butfor.client.replies import Run
from butfor.demo.instrumented.tickets import POISONED

Said = dict[str, str]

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
    ({}, 62),
    ({"rating": "good"}, 22),
    ({"rating": "good", "comment": "Found it, thanks."}, 3),
    ({"rating": "neutral"}, 4),
    ({"rating": "bad", "comment": "I asked where it is, and you only told me when."}, 3),
    ({"kind": "retry"}, 4),
    ({"kind": "escalation"}, 2),
]


def pass_on_feedback(client: Client, runs: Sequence[Run]) -> None:
    """`runs` are the first of each order."""
    client.feedback.ingest(_items(runs))


def _items(runs: Sequence[Run]) -> Iterator[dict[str, Any]]:
    chance = random.Random(5)
    reactions, weights = zip(*_ABOUT_PARCELS, strict=True)
    for run in runs:
        if run["workflow"] == "delivery-agent":
            (said,) = chance.choices(reactions, weights)
        else:
            said = _ABOUT_REFUNDS.get(run["keys"]["order"], {})
        if said:
            when = datetime.fromisoformat(run["started_at"]) + timedelta(seconds=chance.uniform(20, 90))
            yield {"trace_id": run["trace_id"], "user_id": run["user_id"], "given_at": when, **said}
