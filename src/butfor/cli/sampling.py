"""`butfor sampling`."""

from typing import TYPE_CHECKING, Annotated, cast

import typer

from butfor.cli.options import AsJson, Url, connect, fail, group_url

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.sampling import Choices, NewRule, SamplingRule, SamplingState

sampling = typer.Typer(invoke_without_command=True)

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _share(given: str) -> float:
    try:
        rate = float(given.strip()[:-1]) / 100 if given.strip().endswith("%") else float(given)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise typer.BadParameter(f"{given!r} is not a share from 0 to 1, such as 0.01 or 1%.")
    return rate


def _seconds(given: str) -> float:
    number, unit = given.strip()[:-1].strip(), given.strip()[-1:].lower()
    if not (unit in _SECONDS_IN and number.isascii() and number.replace(".", "", 1).isdecimal()):
        raise typer.BadParameter(f"{given!r} is no period. Give one such as 30m, 12h, 3d or 2w.")
    return float(number) * _SECONDS_IN[unit]


Rate = Annotated[
    float | None, typer.Option(parser=_share, metavar="SHARE", help="Of ordinary tasks to keep: 0.01 or 1%.")
]
GoodRuns = Annotated[
    int | None, typer.Option(metavar="N", help="Good runs to keep of each workflow, release and day.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what the policy would have kept.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
RuleName = Annotated[str, typer.Argument(metavar="NAME", help="The rule's name, which a kept run shows.")]


def _choices(rate: float | None, good_runs: int | None) -> "Choices":
    given = {"rate": rate, "good_runs": good_runs}
    return cast("Choices", {name: value for name, value in given.items() if value is not None})


def _print(state: "SamplingState", as_json: bool) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.sampling import state_view

    if as_json:
        print_json(state)
    else:
        show(state_view(state))


def _preview(client: "Client", choices: "Choices", as_json: bool, stderr: bool = False) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.sampling import preview_view

    preview = client.sampling.preview(**choices)
    if as_json:
        print_json(preview)
    else:
        show(preview_view(preview), stderr=stderr)


def _ask(client: "Client", choices: "Choices", question: str) -> None:
    from butfor.cli.views.privacy import confirm

    _preview(client, choices, as_json=False, stderr=True)
    confirm(question)


@sampling.callback()
def show_sampling(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """Show or set which tasks are kept, and which ordinary ones are thinned."""
    if not context.invoked_subcommand:
        with connect(url) as client:
            _print(client.sampling.get(), as_json)


@sampling.command("preview")
def preview_sampling(
    context: typer.Context,
    rate: Rate = None,
    good_runs: GoodRuns = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what the policy, with these changes, would have kept of the latest runs. Nothing changes."""
    with connect(url or group_url(context)) as client:
        _preview(client, _choices(rate, good_runs), as_json)


@sampling.command("on")
def turn_on(
    context: typer.Context,
    rate: Rate = None,
    grace: Annotated[
        float | None,
        typer.Option(parser=_seconds, metavar="PERIOD", help="From a task's last span until it is decided."),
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
    with connect(url or group_url(context)) as client:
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
def turn_off(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """Keep every run from now on, also those that are still in their grace period."""
    with connect(url or group_url(context)) as client:
        _print(client.sampling.set(enabled=False), as_json)


def _change_rules(
    client: "Client", rules: "list[NewRule | SamplingRule]", dry_run: bool, must_ask: bool, as_json: bool
) -> None:
    if dry_run:
        return _preview(client, {"rules": rules}, as_json)
    if must_ask:
        _ask(client, {"rules": rules}, "That may drop more runs, for good. Go on?")
    return _print(client.sampling.set(rules=rules), as_json)


@sampling.command("rule")
def set_rule(
    context: typer.Context,
    name: RuleName,
    condition: Annotated[str, typer.Option("--filter", metavar="FILTER", help="As `butfor runs` takes it.")],
    rate: Rate = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add or replace a rule. It keeps the tasks that match, or with --rate that share of them."""
    rule: NewRule = {"name": name.strip(), "filter": condition, "rate": 1 if rate is None else rate}
    with connect(url or group_url(context)) as client:
        present = client.sampling.get()
        others = [other for other in present["rules"] if other["name"] != rule["name"]]
        may_lose = rule["rate"] < present["rate"] or len(others) < len(present["rules"])
        _change_rules(client, [*others, rule], dry_run, may_lose and present["enabled"] and not yes, as_json)


@sampling.command("remove-rule")
def remove_rule(
    context: typer.Context,
    name: RuleName,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Remove a rule. What it has kept stays."""
    with connect(url or group_url(context)) as client:
        present = client.sampling.get()
        others = [rule for rule in present["rules"] if rule["name"] != name.strip()]
        if len(others) == len(present["rules"]):
            fail(f"No rule is named {name}. `butfor sampling` lists them.")
        _change_rules(client, [*others], dry_run, present["enabled"] and not yes, as_json)


@sampling.command("kept")
def list_kept(
    context: typer.Context,
    reason: Annotated[
        str | None, typer.Option("--reason", metavar="REASON", help="Such as write, error or good_run.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many runs to list.")] = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the runs that were kept and why, the latest decisions first."""
    from butfor.cli.listing import show_list
    from butfor.cli.views.sampling import run_list

    with connect(url or group_url(context)) as client:
        found = list(client.sampling.kept(reason and reason.strip().lower(), limit=limit))
    show_list(found, run_list, as_json, "Sampling has kept no such run. `butfor sampling` shows its backlog.")
