"""`butfor capture`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import check_failed, fail
from butfor.cli.files import format_of, read_document, write_text
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url, output_option
from butfor.cli.printing import say, say_written, show_reply
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client.capture import PolicyInForce

capture = group("Set what the project lets into its record, and review what arrives.")

PolicyFile = Annotated[Path, typer.Argument(metavar="FILE", help="A policy in a .toml or .json file.")]


def _read(path: Path) -> dict[str, Any]:
    format_of(path, ("toml", "json"))
    policy = json.loads(json.dumps(read_document(path), default=str))
    if not isinstance(policy, dict):
        fail(f"{path} must hold an object, as `butfor capture export` prints.")
    if not policy:  # a file that was emptied by mistake must not lift the policy
        fail(f"{path} is empty. To store everything again, run `butfor capture clear`.")
    return policy


def _print(in_force: "PolicyInForce", as_json: bool) -> None:
    from butfor.cli.views.capture import policy_view

    show_reply(in_force, policy_view, as_json)


@capture.command("show")
def show_policy(as_json: AsJson = False, url: Url = None) -> None:
    """Show the policy in force."""
    with connect(url) as client:
        _print(client.capture.policy(), as_json)


@capture.command("export")
def export_policy(
    version: Annotated[int | None, typer.Option(min=1, metavar="N", help="An earlier version.")] = None,
    output: Annotated[Path | None, output_option("The file to write. Default: standard output.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write the policy as JSON, to edit and give to `set`."""
    with connect(url) as client:
        if version is None:
            policy = client.capture.policy()["policy"]
        elif saved := [one for one in client.capture.policies() if one["version"] == version]:
            policy = saved[0]["policy"]
        else:
            fail(f"The project has no version {version}.")
    if output:
        write_text(output, json.dumps(policy, indent=2) + "\n")
        say_written(output, as_json)
    else:
        print_json(policy)


@capture.command("set")
def set_policy(file: PolicyFile, as_json: AsJson = False, url: Url = None) -> None:
    """Replace the policy, for all that arrives from now on."""
    policy = _read(file)
    with connect(url) as client:
        _print(client.capture.set_policy(policy), as_json)


@capture.command("clear")
def clear_policy(as_json: AsJson = False, url: Url = None) -> None:
    """Store everything again, less secrets. Old pseudonyms are still found."""
    with connect(url) as client:
        _print(client.capture.set_policy({}), as_json)


@capture.command("try")
def try_policy(
    file: PolicyFile,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A text to try its patterns on.")] = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Check a policy without saving it."""
    from butfor.cli.views.capture import trial_view

    policy = _read(file)
    with connect(url) as client:
        tried = client.capture.try_policy(policy, text)
    show_reply(tried, trial_view, as_json)


@capture.command("report")
def show_report(
    everything: Annotated[
        bool, typer.Option("--all", help="Also the attributes in which nothing was found.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if personal data is stored as sent.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List what each instrumentation library sends, and where it holds personal data or secrets."""
    from butfor.cli.views.capture import report_view

    with connect(url) as client:
        report = client.capture.report()
    if as_json:
        print_json(report)
    else:
        show(report_view(report, everything))
    if check and any(one["is_exposed"] for library in report["libraries"] for one in library["attributes"]):
        check_failed("The policy stores personal data as it is sent.")


@capture.command("reset-report")
def reset_report(as_json: AsJson = False, url: Url = None) -> None:
    """Start the report afresh."""
    with connect(url) as client:
        client.capture.reset_report()
    say({"reset": True}, "The report starts afresh.", as_json)


@capture.command("reset-budget")
def reset_budget(
    name: Annotated[str, typer.Argument(metavar="NAME", help="span_names, workflows or attributes.NAME.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Forget which values a budget has let in, so that the next ones fill it."""
    with connect(url) as client:
        client.capture.reset_budget(name)
    say({"name": name, "reset": True}, "The budget is empty again.", as_json)
