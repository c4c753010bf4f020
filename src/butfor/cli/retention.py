"""`butfor retention` and `butfor holds`."""

import math
from typing import TYPE_CHECKING, Annotated, cast

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url, Yes
from butfor.cli.printing import say, show_list, show_reply
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client.retention import Periods, RetentionSetting

retention = group("Set how long each class of data is kept.")
holds = group("Keep evidence from expiry and erasure with legal holds.")

_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "y": 365.25}
_FOR_GOOD = "forever"


def _days(flag: str, given: str) -> float | None:
    period = given.strip().lower()
    if period == _FOR_GOOD:
        return None
    number, unit = (period[:-1], period[-1]) if period[-1:] in _DAYS_IN else (period, "d")
    if not (number.isascii() and number.replace(".", "", 1).isdecimal() and float(number)):
        raise typer.BadParameter(
            f"{given!r} is no period. Give one such as 12h, 30d, 6w or 7y, or {_FOR_GOOD}.", param_hint=flag
        )
    days = float(number) * _DAYS_IN[unit]
    return float(math.ceil(days)) if unit == "y" and math.isfinite(days) else days


def _print(setting: "RetentionSetting", as_json: bool) -> None:
    from butfor.cli.views.privacy import retention_setting

    show_reply(setting, retention_setting, as_json)


@retention.command("show")
def show_retention(as_json: AsJson = False, url: Url = None) -> None:
    """Show the periods."""
    with connect(url) as client:
        _print(client.retention.get(), as_json)


@retention.command("set")
def set_retention(
    content: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="For prompts, arguments, results and media.")
    ] = None,
    traces: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="For spans that are no evidence.")
    ] = None,
    evidence: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="For actions, decisions, observations and memory.")
    ] = None,
    metrics: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="For each run's duration, tokens and cost.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Set periods such as 30d, 7y or forever, counted from arrival. A class left out stays as it is."""
    from butfor.cli.views.privacy import retention_preview

    given = {"content": content, "traces": traces, "evidence": evidence, "metrics": metrics}
    days = {
        f"{name}_days": _days(f"--{name}", period) for name, period in given.items() if period is not None
    }
    if not (changes := cast("Periods", days)):
        wrong_usage("Give at least one of --content, --traces, --evidence and --metrics.")
    with connect(url) as client:
        if dry_run or not yes:
            preview = client.retention.preview(**changes)
            if dry_run and as_json:
                return print_json(preview)
            show(retention_preview(preview), stderr=not dry_run)
            if dry_run:
                return None
            if any(number for name, number in preview["expires"].items() if name != "held"):
                confirm("Remove that for good?")
        return _print(client.retention.set(**changes), as_json)


@holds.command("list")
def list_holds(
    every: Annotated[bool, typer.Option("--all", help="Also those that were released.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the holds in force."""
    from butfor.cli.views.privacy import hold_list

    with connect(url) as client:
        found = list(client.holds.all(None if every else "active"))
    show_list(
        found, hold_list, as_json, "No hold stands. `butfor holds place --task ID --reason TEXT` places one."
    )


@holds.command("place")
def place_hold(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, such as the number of a case.")],
    task: Annotated[str | None, typer.Option(metavar="ID", help="A task, by its butfor.task.id.")] = None,
    trace: Annotated[
        str | None, typer.Option("--run", metavar="ID", help="The task of the run that has this trace id.")
    ] = None,
    incident: Annotated[
        str | None, typer.Option(metavar="ID", help="Every task of this incident, later ones too.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Keep a task or an incident from expiry and erasure."""
    from butfor.cli.views.units import count

    if sum(map(bool, (task, trace, incident))) != 1:
        wrong_usage("Give one of --task, --run and --incident.")
    with connect(url) as client:
        hold = client.holds.place(reason=reason, task_id=task, trace_id=trace, incident_id=incident)
    say(hold, f"Placed the hold {hold['id']} on {count(hold['traces'], 'trace')}.", as_json)


@holds.command("release")
def release_hold(
    hold_id: Annotated[str, typer.Argument(metavar="ID", help="The hold's id.")],
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Release a hold. What it kept from an erasure or from expiry is removed now."""

    if not yes:
        confirm("What it kept from an erasure or from expiry will be removed. Release it?")
    with connect(url) as client:
        client.holds.release(hold_id.lower())
    say({"id": hold_id.lower(), "state": "released"}, f"Released the hold {hold_id.lower()}.", as_json)
