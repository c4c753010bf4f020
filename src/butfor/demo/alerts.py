"""What the shop wants to hear of."""

from datetime import timedelta
from typing import Any

from butfor.client import Client

DESTINATION = "on-call"

_GROUP_SECONDS = 5  # the whole day takes less than the usual minute
_ABOUT_RUNS: dict[str, dict[str, Any]] = {
    "Paid twice": {"kind": "duplicated_write"},
    "Grave incidents": {"kind": "incident", "min_severity": "high"},
}
_ABOUT_TRAFFIC: dict[str, dict[str, Any]] = {
    "Refunds left unverified": {"kind": "unverified_write", "filter": "workflow = refunds"},
    "Many errors": {"kind": "threshold", "metric": "error_rate", "threshold": 0.25, "window_seconds": 3600},
    "Slower than usual": {"kind": "change", "metric": "run_latency", "split": "workflow"},
    "The month's budget": {"kind": "budget", "usd": 200},
}


def watch_the_runs(client: Client, webhook: str) -> str | None:
    """Gives the secret that signs what goes to the webhook."""
    made = client.alerts.destinations.add(DESTINATION, "webhook", url=webhook)
    _create(client, _ABOUT_RUNS)
    return made["secret"]


def watch_the_traffic(client: Client) -> None:
    _create(client, _ABOUT_TRAFFIC)
    client.alerts.mutes.add(
        timedelta(days=3), labels={"workflow": "deliveries"}, reason="The carrier is moving its depot."
    )


def _create(client: Client, rules: dict[str, dict[str, Any]]) -> None:
    for name, condition in rules.items():
        client.alerts.rules.create(
            condition, name=name, destinations=[DESTINATION], group_seconds=_GROUP_SECONDS
        )


def has_told(client: Client) -> bool:
    """Whether each alert has been offered to the webhook."""
    firing = list(client.alerts.all("firing"))
    is_queued = all(alert["told"] for alert in firing)
    waiting = list(client.alerts.deliveries.all(state="waiting"))
    return bool(firing) and is_queued and (not waiting or any(one["error"] for one in waiting))
