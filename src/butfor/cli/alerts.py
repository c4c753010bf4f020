"""`butfor alerts`."""

from datetime import timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, cast

import typer

from butfor.cli.alert_destinations import destinations
from butfor.cli.alert_options import pairs, seconds
from butfor.cli.alert_rules import rules
from butfor.cli.options import AsJson, Url, connect, fail, group_url

if TYPE_CHECKING:
    from butfor.client.alerts import DeliveryState

alerts = typer.Typer(invoke_without_command=True)
alerts.add_typer(rules, name="rules")
alerts.add_typer(destinations, name="destinations")


class State(StrEnum):
    waiting = "waiting"
    delivered = "delivered"
    failed = "failed"


AlertId = Annotated[str, typer.Argument(metavar="ID", help="The alert's id.")]
Limit = Annotated[
    int, typer.Option("--limit", "-n", min=1, max=1_000_000, metavar="N", help="The most to list.")
]


@alerts.callback()
def list_alerts(
    context: typer.Context,
    every: Annotated[bool, typer.Option("--all", help="Pending and resolved ones too.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the alerts that are firing, and set what raises them and who is told."""
    if context.invoked_subcommand:
        return
    from butfor.cli.listing import show_list
    from butfor.cli.views.alerts import alert_list

    with connect(url) as client:
        found = list(client.alerts.all(limit=limit) if every else client.alerts.all("firing", limit=limit))
    none = "There are no alerts." if every else "No alert is firing."
    show_list(found, alert_list, as_json, f"{none} `butfor alerts rules` lists what is watched.")


@alerts.command("show")
def show_alert(context: typer.Context, alert_id: AlertId, as_json: AsJson = False, url: Url = None) -> None:
    """Show an alert, with links to its evidence."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.alerts import alert_view

    with connect(url or group_url(context)) as client:
        alert = client.alerts.get(alert_id)
    print_json(alert) if as_json else show(alert_view(alert, client.url))


@alerts.command("resolve")
def resolve_alert(
    context: typer.Context, alert_id: AlertId, as_json: AsJson = False, url: Url = None
) -> None:
    """Resolve an alert about runs or silence, and its incident."""
    from butfor.cli.terminal import print_json, show

    with connect(url or group_url(context)) as client:
        alert = client.alerts.resolve(alert_id)
    print_json(alert) if as_json else show(
        f"Resolved the alert{' and its incident' * bool(alert['incident_id'])}."
    )


@alerts.command("mute")
def mute(
    context: typer.Context,
    length: Annotated[int, typer.Argument(parser=seconds, metavar="TIME", help="How long: 30m, 2h or 7d.")],
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="[LABEL=VALUE]...", help="Such as workflow=refunds.")
    ] = None,
    rule: Annotated[str | None, typer.Option(metavar="ID", help="Only this rule's alerts.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every alert of the project.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the rest of the team.")] = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Hold notices back for a while. What still fires afterwards is told then."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.alerts import mute_list

    if every == bool(labels or rule):
        fail("Say what to mute: either labels and --rule, or --all.")
    longest = timedelta(seconds=min(length, 10**9))
    with connect(url or group_url(context)) as client:
        made = client.alerts.mutes.add(longest, rule_id=rule, labels=pairs(labels), reason=reason)
    print_json(made) if as_json else show(mute_list([made]))


@alerts.command("mutes")
def list_mutes(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """List the mutes that are in force."""
    from butfor.cli.listing import show_list
    from butfor.cli.views.alerts import mute_list

    with connect(url or group_url(context)) as client:
        found = client.alerts.mutes.all()
    show_list(found, mute_list, as_json, "Nothing is muted.")


@alerts.command("unmute")
def unmute(
    context: typer.Context,
    mute_id: Annotated[str, typer.Argument(metavar="ID", help="The mute's id.")],
    url: Url = None,
) -> None:
    """End a mute now."""
    with connect(url or group_url(context)) as client:
        client.alerts.mutes.end(mute_id)
    typer.echo("Ended the mute.")


@alerts.command("deliveries")
def list_deliveries(
    context: typer.Context,
    state: Annotated[State | None, typer.Option(case_sensitive=False, help="Only those.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the notices of the last 30 days, and how their delivery went."""
    from butfor.cli.listing import show_list
    from butfor.cli.views.alerts import delivery_list

    with connect(url or group_url(context)) as client:
        chosen = cast("DeliveryState | None", state and state.value)
        found = list(client.alerts.deliveries.all(state=chosen, limit=limit))
    show_list(found, delivery_list, as_json, "There are no such notices.")


@alerts.command("retry")
def retry(
    context: typer.Context,
    delivery_id: Annotated[str, typer.Argument(metavar="ID", help="The delivery's id.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Send a notice again, with the same id."""
    from butfor.cli.terminal import print_json, show

    with connect(url or group_url(context)) as client:
        delivery = client.alerts.deliveries.retry(delivery_id)
    print_json(delivery) if as_json else show(f"It is in the queue of {delivery['destination']}.")
