"""`butfor alerts rules`."""

from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli import alert_options
from butfor.cli.connection import connect
from butfor.cli.exits import confirm, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url, Yes
from butfor.cli.printing import say, show_list
from butfor.cli.terminal import print_json, show
from butfor.cli.values import whole_seconds

if TYPE_CHECKING:
    from butfor.client.alerts import AlertRule

rules = group("Set the rules that raise alerts.")

_EXAMPLES = """\b
Each kind, with its settings:
  duplicated_write
  unverified_write    after=1h tool=issue_refund
  incident            min_severity=high
  threshold           metric=error_rate above=5% window=15m hold=5m min_samples=20 split=workflow
  change              metric=run_latency percentile=95 direction=up factor=2 window=1h
  budget              usd=500 period=month shares=80%,100% time_zone=Europe/Berlin
  judge_disagreement  evaluator=tone threshold=20% window=30d min_samples=10
  silence             after=30m workflow=refunds
All but judge_disagreement take filter='environment = production'. `butfor metrics` lists the metrics."""

RuleId = Annotated[str, typer.Argument(metavar="ID", help="The rule's id.")]
Kind = Annotated[str, typer.Argument(parser=alert_options.kind, metavar="KIND", help="What to watch for.")]
Settings = Annotated[
    list[str] | None, typer.Argument(metavar="NAME=VALUE", help="The condition's settings, as below.")
]
Name = Annotated[
    str | None, typer.Option("--name", metavar="TEXT", help="The rule's name. Default: what it watches for.")
]
To = Annotated[
    list[str] | None, typer.Option("--to", metavar="DESTINATION", help="Whom to tell. Repeatable.")
]
Group = Annotated[
    int | None,
    typer.Option(
        parser=whole_seconds,
        metavar="PERIOD",
        help="How long a first notice waits for more. Default: 1m.",
    ),
]
Clear = Annotated[
    int | None,
    typer.Option(parser=whole_seconds, metavar="PERIOD", help="How long a cause must be gone. Default: 5m."),
]


@rules.command("list")
def list_rules(as_json: AsJson = False, url: Url = None) -> None:
    """List the rules."""
    from butfor.cli.views.alerts import rule_list

    with connect(url) as client:
        found = client.alerts.rules.all()
    show_list(
        found, rule_list, as_json, "There are no rules. Try `butfor alerts rules create duplicated_write`."
    )


@rules.command("create", epilog=_EXAMPLES)
def create_rule(
    kind: Kind,
    settings: Settings = None,
    name: Name = None,
    to: To = None,
    group: Group = None,
    clear: Clear = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Watch for something from now on."""
    condition = alert_options.condition({"kind": kind}, settings)
    with connect(url) as client:
        rule = client.alerts.rules.create(
            condition, name=name or "", destinations=to or (), group_seconds=group, clear_seconds=clear
        )
    _print(rule, as_json)


@rules.command("preview", epilog=_EXAMPLES)
def preview_rule(
    kind: Kind,
    settings: Settings = None,
    days: Annotated[int, typer.Option(min=1, max=31, metavar="N", help="How far to look back.")] = 7,
    clear: Clear = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say when a rule would have fired. Nothing is stored or sent."""
    from butfor.cli.views.alerts import preview_view

    condition = alert_options.condition({"kind": kind}, settings)
    with connect(url) as client:
        preview = client.alerts.rules.preview(condition, days=days, clear_seconds=clear)
    print_json(preview) if as_json else show(preview_view(preview, days))


@rules.command("change", epilog=_EXAMPLES)
def change_rule(
    rule_id: RuleId,
    settings: Settings = None,
    name: Name = None,
    to: To = None,
    nobody: Annotated[bool, typer.Option("--nobody", help="Tell no destination.")] = False,
    group: Group = None,
    clear: Clear = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change the settings that you name. NAME= gives one its default, and --to replaces the destinations."""
    if to and nobody:
        wrong_usage("Give --to or --nobody, and not both.")
    with connect(url) as client:
        before = client.alerts.rules.get(rule_id)["condition"]
        rule = client.alerts.rules.change(
            rule_id,
            condition=alert_options.condition(before, settings) if settings else None,
            name=name,
            destinations=[] if nobody else to or None,
            group_seconds=group,
            clear_seconds=clear,
        )
    _print(rule, as_json)


@rules.command("pause")
def pause_rule(rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Stop watching for now. Its alerts are resolved."""
    with connect(url) as client:
        _print(client.alerts.rules.pause(rule_id), as_json)


@rules.command("resume")
def resume_rule(rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Watch again from now on."""
    with connect(url) as client:
        _print(client.alerts.rules.resume(rule_id), as_json)


@rules.command("delete")
def delete_rule(rule_id: RuleId, yes: Yes = False, as_json: AsJson = False, url: Url = None) -> None:
    """Delete a rule. Its alerts are resolved, and stay on the list."""
    if not yes:
        confirm(f"Delete the rule {rule_id} for good?")
    with connect(url) as client:
        client.alerts.rules.delete(rule_id)
    say({"id": rule_id, "deleted": True}, "Deleted the rule.", as_json)


def _print(rule: "AlertRule", as_json: bool) -> None:
    from butfor.cli.views.alerts import rule_list

    print_json(rule) if as_json else show(rule_list([rule]))
