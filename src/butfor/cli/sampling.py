"""`butfor sampling`."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm, fail
from butfor.cli.groups import group
from butfor.cli.options import AsJson, DryRun, Limit, Url, Yes
from butfor.cli.printing import show_list, show_reply
from butfor.cli.terminal import print_json, show
from butfor.cli.values import seconds, share

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.sampling import Choices, NewRule, SamplingRule, SamplingState

sampling = group("Set which tasks are kept, and which ordinary ones are thinned.")


Rate = Annotated[
    float | None,
    typer.Option(parser=share, metavar="SHARE", help="The share of ordinary tasks to keep: 0.01 or 1%."),
]
GoodRuns = Annotated[
    int | None, typer.Option(metavar="N", help="Good runs to keep of each workflow, release and day.")
]
RuleName = Annotated[str, typer.Argument(metavar="NAME", help="The rule's name, which a kept run shows.")]


def _choices(rate: float | None, good_runs: int | None) -> "Choices":
    given = {"rate": rate, "good_runs": good_runs}
    return cast("Choices", {name: value for name, value in given.items() if value is not None})


def _print(state: "SamplingState", as_json: bool) -> None:
    from butfor.cli.views.sampling import state_view

    show_reply(state, state_view, as_json)


def _preview(client: "Client", choices: "Choices", as_json: bool, stderr: bool = False) -> None:
    from butfor.cli.views.sampling import preview_view

    preview = client.sampling.preview(**choices)
    if as_json:
        print_json(preview)
    else:
        show(preview_view(preview), stderr=stderr)


def _ask(client: "Client", choices: "Choices", question: str) -> None:

    _preview(client, choices, as_json=False, stderr=True)
    confirm(question)


@sampling.command("show")
def show_sampling(as_json: AsJson = False, url: Url = None) -> None:
    """Show the policy, and what it has kept."""
    with connect(url) as client:
        _print(client.sampling.get(), as_json)


@sampling.command("preview")
def preview_sampling(
    rate: Rate = None, good_runs: GoodRuns = None, as_json: AsJson = False, url: Url = None
) -> None:
    """Say what the policy, with these changes, would have kept of the latest runs. Nothing changes."""
    with connect(url) as client:
        _preview(client, _choices(rate, good_runs), as_json)


@sampling.command("on")
def turn_on(
    rate: Rate = None,
    grace: Annotated[
        float | None,
        typer.Option(
            parser=seconds, metavar="PERIOD", help="The time from a task's last span until it is decided."
        ),
    ] = None,
    good_runs: GoodRuns = None,
    include_stored: Annotated[
        bool, typer.Option("--include-stored", help="Also thin the runs that are stored already.")
    ] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Turn sampling on, or change it. Runs from before stay, unless you include them."""
    choices = _choices(rate, good_runs)
    with connect(url) as client:
        present = client.sampling.get()
        if not yes:
            new = "Runs from before sampling was turned on stay. Drop such runs from now on, for good?"
            _ask(client, choices, "Drop such runs for good, the stored ones too?" if include_stored else new)
        grace = present["grace_seconds"] if grace is None else grace
        state = client.sampling.set(
            enabled=True, grace_seconds=grace, include_stored=include_stored, **choices
        )
    _print(state, as_json)


@sampling.command("off")
def turn_off(as_json: AsJson = False, url: Url = None) -> None:
    """Keep every run from now on, also those that are still in their grace period."""
    with connect(url) as client:
        _print(client.sampling.set(enabled=False), as_json)


def _change_rules(
    client: "Client", rules: "list[NewRule | SamplingRule]", dry_run: bool, must_ask: bool, as_json: bool
) -> None:
    if dry_run:
        return _preview(client, {"rules": rules}, as_json)
    if must_ask:
        _ask(client, {"rules": rules}, "That may drop more runs, for good. Go on?")
    return _print(client.sampling.set(rules=rules), as_json)


@sampling.command("set-rule")
def set_rule(
    name: RuleName,
    condition: Annotated[
        str,
        typer.Option(
            "--filter", metavar="FILTER", help="The runs that the rule is for, as in `butfor runs`."
        ),
    ],
    rate: Rate = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add or replace a rule. It keeps the tasks that match, or with --rate that share of them."""
    rule: NewRule = {"name": name.strip(), "filter": condition, "rate": 1 if rate is None else rate}
    with connect(url) as client:
        present = client.sampling.get()
        others = [other for other in present["rules"] if other["name"] != rule["name"]]
        may_lose = rule["rate"] < present["rate"] or len(others) < len(present["rules"])
        _change_rules(client, [*others, rule], dry_run, may_lose and present["enabled"] and not yes, as_json)


@sampling.command("remove-rule")
def remove_rule(
    name: RuleName, dry_run: DryRun = False, yes: Yes = False, as_json: AsJson = False, url: Url = None
) -> None:
    """Remove a rule. What it has kept stays."""
    with connect(url) as client:
        present = client.sampling.get()
        others = [rule for rule in present["rules"] if rule["name"] != name.strip()]
        if len(others) == len(present["rules"]):
            fail(f"No rule is named {name}. `butfor sampling` lists them.")
        _change_rules(client, [*others], dry_run, present["enabled"] and not yes, as_json)


@sampling.command("kept")
def list_kept(
    reason: Annotated[
        str | None,
        typer.Option(
            "--reason",
            metavar="REASON",
            help="Only those kept for this reason, such as write, error or good_run.",
        ),
    ] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the runs that were kept and why, the latest decisions first."""
    from butfor.cli.views.sampling import run_list

    with connect(url) as client:
        found = list(client.sampling.kept(reason and reason.strip().lower(), limit=limit + 1))
    show_list(
        found, run_list, as_json, "Sampling has kept no such run. `butfor sampling` shows its backlog.", limit
    )
