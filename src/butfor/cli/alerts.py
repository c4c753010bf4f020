"""`butfor alerts`."""

from datetime import timedelta
from typing import Annotated, Literal

import typer

from butfor.cli.alert_destinations import destinations
from butfor.cli.alert_rules import rules
from butfor.cli.connection import connect
from butfor.cli.exits import wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Limit, Url
from butfor.cli.printing import say, show_list
from butfor.cli.terminal import print_json, show
from butfor.cli.values import pairs, whole_seconds

alerts = group("See what is firing, and set what raises alerts and who is told.")
alerts.add_typer(rules, name="rules")
alerts.add_typer(destinations, name="destinations")


AlertId = Annotated[str, typer.Argument(metavar="ID", help="The alert's id.")]


@alerts.command("list")
def list_alerts(
    every: Annotated[bool, typer.Option("--all", help="Pending and resolved ones too.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the alerts that are firing."""
    from butfor.cli.views.alerts import alert_list

    with connect(url) as client:
        found = list(
            client.alerts.all(limit=limit + 1) if every else client.alerts.all("firing", limit=limit + 1)
        )
    none = "There are no alerts." if every else "No alert is firing."
    show_list(found, alert_list, as_json, f"{none} `butfor alerts rules` lists what is watched.", limit)


@alerts.command("show")
def show_alert(alert_id: AlertId, as_json: AsJson = False, url: Url = None) -> None:
    """Show an alert, with links to its evidence."""
    from butfor.cli.views.alerts import alert_view

    with connect(url) as client:
        alert = client.alerts.get(alert_id)
    print_json(alert) if as_json else show(alert_view(alert, client.url))


@alerts.command("resolve")
def resolve_alert(alert_id: AlertId, as_json: AsJson = False, url: Url = None) -> None:
    """Resolve an alert about runs or silence, and its incident."""

    with connect(url) as client:
        alert = client.alerts.resolve(alert_id)
    say(alert, f"Resolved the alert{' and its incident' * bool(alert['incident_id'])}.", as_json)


@alerts.command("mute")
def mute(
    length: Annotated[
        int, typer.Argument(parser=whole_seconds, metavar="PERIOD", help="How long: 30m, 2h or 7d.")
    ],
    labels: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="LABEL=VALUE", help="Only alerts with these labels, such as workflow=refunds."
        ),
    ] = None,
    rule: Annotated[str | None, typer.Option(metavar="ID", help="Only this rule's alerts.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every alert of the project.")] = False,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the rest of the team.")] = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Hold notices back for a while. What still fires afterwards is told then."""
    from butfor.cli.views.alerts import mute_list

    if every == bool(labels or rule):
        wrong_usage("Say what to mute: either labels and --rule, or --all.")
    longest = timedelta(seconds=min(length, 10**9))
    with connect(url) as client:
        made = client.alerts.mutes.add(longest, rule_id=rule, labels=pairs(labels), reason=reason)
    print_json(made) if as_json else show(mute_list([made]))


@alerts.command("mutes")
def list_mutes(as_json: AsJson = False, url: Url = None) -> None:
    """List the mutes that are in force."""
    from butfor.cli.views.alerts import mute_list

    with connect(url) as client:
        found = client.alerts.mutes.all()
    show_list(found, mute_list, as_json, "Nothing is muted.")


@alerts.command("unmute")
def unmute(
    mute_id: Annotated[str, typer.Argument(metavar="ID", help="The mute's id.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """End a mute now."""
    with connect(url) as client:
        client.alerts.mutes.end(mute_id)
    say({"id": mute_id, "ended": True}, "Ended the mute.", as_json)


@alerts.command("deliveries")
def list_deliveries(
    state: Annotated[
        Literal["waiting", "delivered", "failed"] | None,
        typer.Option(case_sensitive=False, help="Only deliveries in this state."),
    ] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the notices of the last 30 days, and how their delivery went."""
    from butfor.cli.views.alerts import delivery_list

    with connect(url) as client:
        found = list(client.alerts.deliveries.all(state=state, limit=limit + 1))
    show_list(found, delivery_list, as_json, "There are no such notices.", limit)


@alerts.command("retry")
def retry(
    delivery_id: Annotated[str, typer.Argument(metavar="ID", help="The delivery's id.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Send a notice again, with the same id."""

    with connect(url) as client:
        delivery = client.alerts.deliveries.retry(delivery_id)
    say(delivery, f"It is in the queue of {delivery['destination']}.", as_json)
