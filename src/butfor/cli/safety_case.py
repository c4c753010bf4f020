"""`butfor safety-case`."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.finding import Since, Until
from butfor.cli.options import AsJson, Url, connect, fail

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.safety_cases import SafetyCase

_FORMATS: dict[str, Literal["html", "json"]] = {".html": "html", ".htm": "html", ".json": "json"}


def safety_case(
    agent: Annotated[str, typer.Argument(help="As `butfor agents` lists it.")],
    release: Annotated[str | None, typer.Option(help="Default: every release.")] = None,
    since: Since = None,
    until: Until = None,
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            dir_okay=False,
            help="Also write it as .html or .json. Repeatable.",
        ),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if a claim is contradicted, or the runs cannot tell.")
    ] = False,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLAIM",
            help="Exit 1 unless this claim, such as writes_guarded, is supported. Repeatable.",
        ),
    ] = None,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="The longest to wait for new runs to be analysed.")
    ] = 30,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Report which safeguards were in force, with the evidence."""
    from butfor.cli.terminal import plain, print_json, show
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
    if faults := list(_faults(case, check, require or [])):
        fail("The safety case does not hold.", *(f"  {plain(fault)}" for fault in faults))


def _write(client: "Client", case: "SafetyCase", since: datetime | None, path: Path) -> None:
    from butfor.cli.terminal import show
    from butfor.cli.views.layout import text

    until, format = datetime.fromisoformat(case["until"]), _FORMATS[path.suffix.lower()]
    document = client.safety_cases.export(
        case["agent"], case["release"], since=since, until=until, format=format
    )
    try:
        path.write_text(document, encoding="utf-8")
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")
    show(text(f"The safety case is in {path}."), stderr=True)


def _faults(case: "SafetyCase", check: bool, required: list[str]) -> Iterator[str]:
    from butfor.cli.views.safety_case import STATUSES

    if not (check or required):
        return
    if not case["totals"]["runs"]["count"]:
        yield case["summary"]
        return
    if not case["is_current"]:
        yield "The newest evidence is not yet analysed. Give --wait more time."
    for claim in case["claims"]:
        status = claim["status"]
        if (check and status == "contradicted") or (claim["id"] in required and status != "supported"):
            yield f"{claim['id']} is {STATUSES[status][0]}: {claim['reason']}"
