"""`butfor rules`."""

from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.finding import Since, Until
from butfor.cli.options import AsJson, Url, connect, fail, group_url
from butfor.cli.scores import Evaluators

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.rules import Rule

rules = typer.Typer(invoke_without_command=True)

_REPORT_SECONDS = 2


def _share(given: str) -> float:
    try:
        rate = float(given[:-1]) / 100 if given.endswith("%") else float(given)
    except ValueError:
        rate = 0
    if not 0 < rate <= 1:
        raise typer.BadParameter(f"{given!r} is not a share above 0 and up to 1, such as 0.1 or 10%.")
    return rate


RuleId = Annotated[str, typer.Argument(metavar="ID", help="The rule's id.")]
Filter = Annotated[str | None, typer.Option("--filter", metavar="FILTER", help="As `butfor runs` takes it.")]
Rate = Annotated[
    float | None, typer.Option(parser=_share, metavar="SHARE", help="Of the runs that match: 0.1 or 10%.")
]
RuleName = Annotated[
    str | None, typer.Option("--name", metavar="TEXT", help="Default: its evaluators' names.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Report a history's progress until it is done.")]


@rules.callback()
def list_rules(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """Run evaluators on live traffic and on history."""
    if context.invoked_subcommand:
        return
    from butfor.cli.listing import show_list
    from butfor.cli.views.scores import rule_list

    with connect(url) as client:
        found = client.rules.all()
    show_list(found, rule_list, as_json, "There are no rules. `butfor rules add EVALUATOR` makes one.")


@rules.command("add")
def add_rule(
    context: typer.Context,
    evaluators: Evaluators,
    condition: Filter = None,
    rate: Rate = None,
    name: RuleName = None,
    history: Annotated[
        bool, typer.Option("--history", help="On the stored runs. A time implies it.")
    ] = False,
    since: Since = None,
    until: Until = None,
    wait: Wait = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Score the runs that arrive from now on, or those that are stored."""
    if wait and not (history or since or until):
        fail("A rule on live traffic does not end. --wait goes with --history, --since or --until.")
    with connect(url or group_url(context)) as client:
        rule = client.rules.create(
            evaluators,
            filter=condition or "",
            rate=rate or 1,
            name=name or "",
            history=history,
            since=since,
            until=until,
        )
        _print(_waited_for(client, rule) if wait else rule, as_json)


@rules.command("show")
def show_rule(
    context: typer.Context, rule_id: RuleId, wait: Wait = False, as_json: AsJson = False, url: Url = None
) -> None:
    """Say how far a rule has come."""
    with connect(url or group_url(context)) as client:
        rule = client.rules.get(rule_id)
        _print(_waited_for(client, rule) if wait else rule, as_json)


@rules.command("change")
def change_rule(
    context: typer.Context,
    rule_id: RuleId,
    evaluators: Annotated[
        list[str] | None, typer.Option("--evaluator", metavar="NAME", help="In place of its own. Repeatable.")
    ] = None,
    condition: Filter = None,
    rate: Rate = None,
    name: RuleName = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change a rule on live traffic."""
    with connect(url or group_url(context)) as client:
        rule = client.rules.change(rule_id, evaluators=evaluators, filter=condition, rate=rate, name=name)
    _print(rule, as_json)


@rules.command("pause")
def pause_rule(context: typer.Context, rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Stop a rule for now."""
    with connect(url or group_url(context)) as client:
        _print(client.rules.pause(rule_id), as_json)


@rules.command("resume")
def resume_rule(context: typer.Context, rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Go on where a rule stopped, with the runs that arrived meanwhile."""
    with connect(url or group_url(context)) as client:
        _print(client.rules.resume(rule_id), as_json)


@rules.command("cancel")
def cancel_rule(context: typer.Context, rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Stop a rule for good. Its scores stay."""
    with connect(url or group_url(context)) as client:
        _print(client.rules.cancel(rule_id), as_json)


@rules.command("remove")
def remove_rule(context: typer.Context, rule_id: RuleId, url: Url = None) -> None:
    """Stop a rule and take it off the list. Its scores stay."""
    with connect(url or group_url(context)) as client:
        client.rules.remove(rule_id)
    typer.echo("Removed the rule.")


def _waited_for(client: "Client", rule: "Rule") -> "Rule":
    from butfor.cli.terminal import show
    from butfor.cli.views.scores import progress

    told = None
    while rule["kind"] == "history" and rule["state"] == "running":
        if told != (told := progress(rule)):
            show(f"Rule {rule['id']}: {told}", stderr=True)
        rule = client.rules.wait(rule["id"], timeout=_REPORT_SECONDS)
    return rule


def _print(rule: "Rule", as_json: bool) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.scores import rule_record

    print_json(rule) if as_json else show(rule_record(rule))
