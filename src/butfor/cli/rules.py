"""`butfor rules`."""

from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, RunFilter, Since, Until, Url, Yes
from butfor.cli.printing import say, show_list, show_reply
from butfor.cli.scores import Evaluators
from butfor.cli.terminal import show
from butfor.cli.values import share

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.rules import Rule

rules = group("Run evaluators on live traffic and on history.")

_REPORT_SECONDS = 2


def _share(given: str) -> float:
    if not (rate := share(given)):
        raise typer.BadParameter("A rule with a share of 0 would score nothing.")
    return rate


RuleId = Annotated[str, typer.Argument(metavar="ID", help="The rule's id.")]
Rate = Annotated[
    float | None,
    typer.Option(parser=_share, metavar="SHARE", help="The share of matching runs to score: 0.1 or 10%."),
]
RuleName = Annotated[
    str | None,
    typer.Option("--name", metavar="TEXT", help="The rule's name. Default: its evaluators' names."),
]
Wait = Annotated[bool, typer.Option("--wait", help="Report a history's progress until it is done.")]


@rules.command("list")
def list_rules(as_json: AsJson = False, url: Url = None) -> None:
    """List the rules, with their progress."""
    from butfor.cli.views.scores import rule_list

    with connect(url) as client:
        found = client.rules.all()
    show_list(found, rule_list, as_json, "There are no rules. `butfor rules create EVALUATOR` makes one.")


@rules.command("create")
def create_rule(
    evaluators: Evaluators,
    condition: RunFilter = None,
    rate: Rate = None,
    name: RuleName = None,
    history: Annotated[
        bool, typer.Option("--history", help="Score the stored runs. --since or --until implies it.")
    ] = False,
    since: Since = None,
    until: Until = None,
    wait: Wait = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Score the runs that arrive from now on, or those that are stored."""
    if wait and not (history or since or until):
        wrong_usage("A rule on live traffic does not end. --wait goes with --history, --since or --until.")
    with connect(url) as client:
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
def show_rule(rule_id: RuleId, wait: Wait = False, as_json: AsJson = False, url: Url = None) -> None:
    """Say how far a rule has come."""
    with connect(url) as client:
        rule = client.rules.get(rule_id)
        _print(_waited_for(client, rule) if wait else rule, as_json)


@rules.command("change")
def change_rule(
    rule_id: RuleId,
    evaluators: Annotated[
        list[str] | None,
        typer.Option(
            "--evaluator", metavar="NAME", help="An evaluator, in place of the rule's own. Repeatable."
        ),
    ] = None,
    condition: RunFilter = None,
    rate: Rate = None,
    name: RuleName = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change a rule on live traffic."""
    with connect(url) as client:
        rule = client.rules.change(rule_id, evaluators=evaluators, filter=condition, rate=rate, name=name)
    _print(rule, as_json)


@rules.command("pause")
def pause_rule(rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Stop a rule for now."""
    with connect(url) as client:
        _print(client.rules.pause(rule_id), as_json)


@rules.command("resume")
def resume_rule(rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Go on where a rule stopped, with the runs that arrived meanwhile."""
    with connect(url) as client:
        _print(client.rules.resume(rule_id), as_json)


@rules.command("cancel")
def cancel_rule(rule_id: RuleId, as_json: AsJson = False, url: Url = None) -> None:
    """Stop a rule for good. Its scores stay."""
    with connect(url) as client:
        _print(client.rules.cancel(rule_id), as_json)


@rules.command("delete")
def delete_rule(rule_id: RuleId, yes: Yes = False, as_json: AsJson = False, url: Url = None) -> None:
    """Stop a rule and take it off the list. Its scores stay."""
    if not yes:
        confirm(f"Delete the rule {rule_id} for good?")
    with connect(url) as client:
        client.rules.delete(rule_id)
    say({"id": rule_id, "deleted": True}, "Deleted the rule.", as_json)


def _waited_for(client: "Client", rule: "Rule") -> "Rule":
    from butfor.cli.views.scores import progress

    told = None
    while rule["kind"] == "history" and rule["state"] == "running":
        if told != (told := progress(rule)):
            show(f"Rule {rule['id']}: {told}", stderr=True)
        rule = client.rules.wait(rule["id"], timeout=_REPORT_SECONDS)
    return rule


def _print(rule: "Rule", as_json: bool) -> None:
    from butfor.cli.views.scores import rule_record

    show_reply(rule, rule_record, as_json)
