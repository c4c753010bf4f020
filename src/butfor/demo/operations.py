"""What the shop's operators set up and see to."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from butfor.client import ButforError, Client
from butfor.client.replies import Run
from butfor.client.sampling import NewRule
from butfor.demo.alerts import DESTINATION
from butfor.demo.instrumented.tickets import POISONED, POISONING, REFUNDED_TWICE
from butfor.demo.server import DemoServer
from butfor.demo.stock.tickets import NEIGHBOUR

_BACKEND = "demo-receiver"
_OWNERS = {
    "front-desk": "support-team",
    "delivery-specialist": "logistics-team",
    "refund-agent": "chat-team",
    "delivery-agent": "chat-team",
}
_CHARTS: list[dict[str, object]] = [
    {"title": "What became of refunds", "metrics": ["final_states"], "split": "final_state"},
    {"title": "Tool failures by release", "metrics": ["tool_failures"], "split": "release"},
    {"title": "Cost by model", "metrics": ["cost"], "split": "model"},
]


def set_up(server: DemoServer, first_runs: Mapping[str, Run]) -> None:
    client = server.client
    client.filters.save("Money that is wrong", "final_state in (duplicated, absent, mismatch)")
    client.dashboards.save("Refunds", _CHARTS)
    for agent, team in _OWNERS.items():
        client.agents.set_owner(agent, team)
    if cause := first_runs[REFUNDED_TWICE]["cause"]:
        client.incidents.assign(cause["incident_id"], "payments-team")
    for order in (POISONED, POISONING):
        client.holds.place(
            trace_id=first_runs[order]["trace_id"], reason=f"The bank has asked about {POISONED}."
        )
    since = datetime.now(UTC) - timedelta(hours=1)
    client.forwarding.add(_BACKEND, server.receiver_url, filter="cause != none", content="none", since=since)


def thin_routine_runs(client: Client) -> None:
    """Of those that arrive from now on."""
    rule: NewRule = {"name": "Questions about parcels", "filter": "workflow = delivery-agent", "rate": 0.8}
    client.sampling.set(enabled=True, rate=1, grace_seconds=60, rules=[rule])


def resolve_the_fixed_incident(server: DemoServer) -> None:
    """Until release 2.3.0, a mistyped order number ended the run."""

    def found() -> list[str]:
        return [one["id"] for one in server.client.incidents.all() if one["subject"] == "lookup_order"]

    server.wait_until(found, "explain the first week")
    server.client.incidents.resolve(found()[0])


def erase_the_neighbour(client: Client) -> None:
    """Not a customer: an erasure that removes runs leaves every safety case in doubt."""
    client.erasures.start(NEIGHBOUR, reference="sample request")


def stop_sending(client: Client, has_own_webhook: bool) -> None:
    """The receiver ends with the demo, and another program may get its port."""
    if not client.is_ready():
        return
    if not has_own_webhook:
        with suppress(ButforError):  # it was not made yet, or the user has removed it
            client.alerts.destinations.change(DESTINATION, paused=True)
    with suppress(ButforError):
        client.forwarding.remove(_BACKEND)  # a paused one would hold up sampling
