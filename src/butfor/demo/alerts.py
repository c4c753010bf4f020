"""What the shop wants to hear of."""

from datetime import timedelta
from typing import Any

from butfor.client import Client

DESTINATION = "on-call"

_GROUP_SECONDS = 5  # the whole day takes less than the usual minute
_RULES: dict[str, dict[str, Any]] = {
    "Paid twice": {"kind": "duplicated_write"},
    "Grave incidents": {"kind": "incident", "min_severity": "high"},
    "Refunds left unverified": {"kind": "unverified_write", "filter": "workflow = refunds"},
    "Many errors": {"kind": "threshold", "metric": "error_rate", "threshold": 0.25, "split": "workflow"},
    "Slower than usual": {"kind": "change", "metric": "run_latency", "split": "workflow"},
    "The month's budget": {"kind": "budget", "usd": 200},
}


def watch_the_shop(client: Client, webhook: str | None) -> str | None:
    """Gives the secret that signs what goes to the webhook."""
    made = client.alerts.destinations.add(DESTINATION, "webhook", url=webhook) if webhook else None
    for name, condition in _RULES.items():
        told = [DESTINATION] if made else []
        client.alerts.rules.create(condition, name=name, destinations=told, group_seconds=_GROUP_SECONDS)
    client.alerts.mutes.add(
        timedelta(days=3), labels={"workflow": "deliveries"}, reason="The carrier is moving its depot."
    )
    return made["secret"] if made else None


def has_told(client: Client) -> bool:
    """Whether each alert has been offered to the webhook, if there is one."""
    firing = list(client.alerts.all("firing"))
    is_queued = not client.alerts.destinations.all() or all(alert["told"] for alert in firing)
    waiting = list(client.alerts.deliveries.all(state="waiting"))
    return bool(firing) and is_queued and (not waiting or any(one["error"] for one in waiting))
