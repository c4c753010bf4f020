"""`butfor doctor`."""

from dataclasses import asdict
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from butfor.cli.connection import connect
from butfor.cli.contract import Workflow, reading_runs, recording_of
from butfor.cli.exits import end_check, wrong_usage
from butfor.cli.options import AsJson, RunFilter, Since, Until, Url
from butfor.cli.terminal import print_json, show
from butfor.contract.questions import QUESTIONS

if TYPE_CHECKING:
    from butfor.client.doctor import Checkup


def _questions(given: list[str] | None) -> list[str]:
    names = [name.strip().lower().replace("-", "_") for listed in given or () for name in listed.split(",")]
    for name in names:
        if name not in QUESTIONS:
            close = get_close_matches(name, QUESTIONS, 1)
            advice = f"Did you mean {close[0]}?" if close else f"There are {', '.join(QUESTIONS)}."
            raise typer.BadParameter(f"{name!r} is no question. {advice}")
    return names


def _of_files(files: list[Path], workflow: str | None, sample: int) -> "Checkup":
    with reading_runs():
        from butfor.contract_tests.examining import checkup_of

        return cast("Checkup", asdict(checkup_of(recording_of(files), workflow, sample)))


def doctor(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", readable=False, help="Examine these files, and ask no server."),
    ] = None,
    workflow: Workflow = None,
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    sample: Annotated[
        int, typer.Option(min=1, max=100, metavar="N", help="The newest runs to examine of each workflow.")
    ] = 20,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if a question is open, and 4 if there is no run.")
    ] = False,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="QUESTION", callback=_questions, help="As --check, for this question only. Repeatable."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="QUESTION", callback=_questions, help="As --check, for all but this question. Repeatable."
        ),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say which questions each workflow's traces cannot answer, and the change that would mend each."""
    from butfor.cli.views.doctor import checkup_view, open_questions, verdict

    if files and (condition or since or until):
        wrong_usage("--filter, --since and --until choose among a server's runs, and not files.")
    if files:
        checkup = _of_files(files, workflow, sample)
    else:
        with connect(url, condition) as client:
            checkup = client.doctor(workflow, filter=condition, since=since, until=until, sample=sample)
    if as_json:
        print_json(checkup)
    else:
        show(*checkup_view(checkup, is_narrowed=bool(files or workflow or condition or since or until)))
    if check or require or ignore:
        wanted = set(require or QUESTIONS).difference(ignore or ())
        unmet = {
            one["workflow"]: found
            for one in checkup["workflows"]
            if (found := [question for question in open_questions(one) if question in wanted])
        }
        if unmet or not checkup["workflows"]:
            show(*verdict(unmet), stderr=True)
            end_check(failed=bool(unmet), undecided=True)
