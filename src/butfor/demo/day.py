"""Starts the shop's services, runs both agents, and waits until Butfor has checked their refunds."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import butfor
from butfor.demo.alerts import watch_the_runs
from butfor.demo.instrumented import guarded, worker
from butfor.demo.instrumented.shift import Shift
from butfor.demo.instrumented.tracing import start_tracing
from butfor.demo.payments import service
from butfor.demo.payments.client import Payments
from butfor.demo.processes import PATIENCE_SECONDS, spawn
from butfor.demo.server import DemoServer
from butfor.demo.shop import open_shop
from butfor.demo.stock import shift as stock
from butfor.demo.stock import tickets


@dataclass(frozen=True)
class Parcels:
    """The chat's answers about parcels. No refund's explanation needs them, so they are sent afterwards."""

    first_week: stock.Recorded
    second_week: stock.Recorded


def run_day(
    scratch: Path,
    server: DemoServer,
    announce: Callable[[str], None],
    webhook: str | None,
    with_parcels: bool,
) -> Parcels:
    until = datetime.now().astimezone() - timedelta(minutes=2)
    with ExitStack() as running:
        provider = running.enter_context(
            spawn("payments service", scratch, service.__name__, scratch / "payments.sqlite")
        )
        payments = running.enter_context(closing(Payments(provider.printed("http://"))))
        shop, url = open_shop(scratch / "shop.sqlite"), server.client.url
        shift = Shift(shop, payments)
        consumer = running.enter_context(
            spawn("queue worker", scratch, worker.__name__, url, payments.url, shop.path)
        )

        announce("Running a week of a support chat that has only stock OpenTelemetry spans...")
        refunds = stock.work_shift(tickets.refunds(until), shop, payments)
        server.wait_until_ready()
        secret = watch_the_runs(server.client, webhook or f"{server.receiver_url}/on-call")
        if webhook:
            announce(f"Alerts go to your webhook, signed with {secret}")
        stock.send(refunds, server.client)

        announce("Running one that uses the SDK, with a policy, approvals and a queue...")
        consumer.printed("ready")
        start_tracing("larkspur-support", url, scratch)
        running.callback(butfor.shutdown, 0)
        shift.work()
        _flush(server)

        announce("Running its next release, which has a guardrail on refunds...")
        server.client.manifests.declare(guarded.MANIFEST)
        start_tracing("larkspur-support", url, scratch, guarded.RELEASE)
        shift.work_with_guardrails()
        _flush(server)
        consumer.wait_until(shift.queue.is_empty, "empty its queue")

    announce("Reading the payments database to see what really happened...")
    asked, began = tickets.parcels(until) if with_parcels else [], until - tickets.REFUNDS_BEGAN
    parcels = Parcels(  # while the server is at work
        stock.work_shift([(when, ticket) for when, ticket in asked if when < began], shop, payments),
        stock.work_shift([(when, ticket) for when, ticket in asked if when >= began], shop, payments),
    )
    server.wait_until_settled()
    return parcels


def _flush(server: DemoServer) -> None:
    if not butfor.flush(PATIENCE_SECONDS):
        raise server.child.failure("did not take the agent's spans")
