"""`butfor safety-case`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import Status, fail
from butfor.cli.files import write_text
from butfor.cli.options import AsJson, Since, Until, Url, output_option
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.safety_cases import SafetyCase

_FORMATS: dict[str, Literal["html", "json"]] = {".html": "html", ".htm": "html", ".json": "json"}


def safety_case(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")],
    release: Annotated[
        str | None, typer.Option("--release", metavar="RELEASE", help="Only this release. Default: all.")
    ] = None,
    since: Since = None,
    until: Until = None,
    output: Annotated[
        list[Path] | None, output_option("Also write it as .html or .json. Repeatable.")
    ] = None,
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Exit with 1 if a claim is contradicted, and 4 if the runs cannot tell."
        ),
    ] = False,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLAIM",
            help="Exit with 1 unless this claim, such as writes_guarded, is supported. Repeatable.",
        ),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            "--max-wait", min=0, metavar="SECONDS", help="The longest to wait for new runs to be analysed."
        ),
    ] = 30,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Report which safeguards were in force, with the evidence."""
    from butfor.cli.views.safety_case import case_view

    if odd := next((path for path in output or [] if path.suffix.lower() not in _FORMATS), None):
        raise typer.BadParameter(f"{odd} must end in .html or .json.", param_hint="--output")
    with connect(url) as client:
        case = client.safety_cases.get(agent, release, since=since, until=until, wait=wait)
        known = [claim["id"] for claim in case["claims"]]
        if unknown := next((name for name in require or [] if name not in known), None):
            raise typer.BadParameter(
                f"There is no claim {unknown!r}. There are {', '.join(known)}.", param_hint="--require"
            )
        if as_json:
            print_json(case)
        else:
            show(case_view(case))
        for path in output or []:
            _write(client, case, since, path)
    if check or require:
        _judge(case, check, require or [])


def _write(client: "Client", case: "SafetyCase", since: datetime | None, path: Path) -> None:
    from butfor.cli.views.layout import text

    until, format = datetime.fromisoformat(case["until"]), _FORMATS[path.suffix.lower()]
    document = client.safety_cases.export(
        case["agent"], case["release"], since=since, until=until, format=format
    )
    write_text(path, document)
    show(text(f"The safety case is in {path}."), stderr=True)


def _judge(case: "SafetyCase", check: bool, required: list[str]) -> None:
    from butfor.cli.views.safety_case import STATES

    faults, doubts = [], []
    if not case["totals"]["runs"]["count"]:
        doubts = [case["summary"]]
    else:
        if not case["is_current"]:
            doubts = ["The newest evidence is not yet analysed. Give --max-wait more time."]
        for claim in case["claims"]:
            state = claim["state"]
            if (check and state == "contradicted") or (claim["id"] in required and state != "supported"):
                faults.append(f"{claim['id']} is {STATES[state][0]}: {claim['reason']}")
    if reasons := [f"  {plain(reason)}" for reason in doubts + faults]:
        fail(
            "The safety case does not hold.",
            *reasons,
            status=Status.CHECK_FAILED if faults else Status.UNDECIDED,
        )
