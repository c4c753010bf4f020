"""`butfor import`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import end_check, fail
from butfor.cli.options import AsJson, Url
from butfor.cli.terminal import console, plain, print_json

if TYPE_CHECKING:
    from rich.progress import Progress

    from butfor.importing import Report

_SHOWN_REFUSALS = 20


def import_files(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE", readable=False, help="Files, folders, or - for standard input."),
    ],
    workflow: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The workflow of transcripts; runs are compared within one. Default: imported.",
        ),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Import OTLP files and chat transcripts.

    Reads OTLP traces and logs (protobuf, JSON or the Collector's files) and conversations in OpenAI's or
    Anthropic's message format, gzipped or not. Importing a file twice adds nothing. Exits with 1 if
    anything was refused.
    """
    from butfor.client import ButforError
    from butfor.importing import Importer, UnreadableError, find_files

    try:
        files = find_files(paths)
    except (UnreadableError, OSError) as error:
        fail(str(error))
    size = sum(file.stat().st_size for file in files) if all(file.is_file() for file in files) else None
    with connect(url) as client, _progress_bar() as progress:
        task = progress.add_task("Importing", total=size)
        importer = Importer(client, (workflow or "").strip(), lambda read: progress.advance(task, read))
        try:
            for file in files:
                importer.add(file)
            report = importer.finish()
        except ButforError as error:
            progress.stop()
            done = importer.report.spans + importer.report.log_records
            again = f"{done:,} records are in. Run the same command again: nothing is stored twice."
            fail(str(error), *([again] if done else []))
    if as_json:
        print_json(asdict(report))
    else:
        _print_summary(report, client.url)
    end_check(failed=bool(report.refused))


def _progress_bar() -> "Progress":
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    screen = console(stderr=True)
    columns = "{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    return Progress(*columns, console=screen, transient=True, disable=not screen.is_terminal)


def _print_summary(report: "Report", url: str) -> None:
    from butfor.cli.views.units import count

    imported = count(report.spans, "span")
    if report.log_records:
        imported += f" and {count(report.log_records, 'log record')}"
    typer.echo(f"Imported {imported} from {count(report.files, 'file')}.")
    if report.conversations:
        known = (
            f", {report.known_conversations:,} of them imported before" if report.known_conversations else ""
        )
        typer.echo(f"Read {count(report.conversations, 'conversation')}{known}.")
    if report.skipped_metrics:
        typer.echo("Left out the metrics, which Butfor does not store.")
    if report.skipped_events:
        typer.echo(f"Left out {count(report.skipped_events, 'line')} with a type and no message.")
    if report.spans:
        typer.echo(f"See the runs at {url}/")
    if report.refused:
        typer.secho(f"Refused {count(report.refused, 'record')}:", fg="red", bold=True, err=True)
        for refusal in report.refusals[:_SHOWN_REFUSALS]:
            typer.echo(f"  {plain(refusal.place)}: {plain(refusal.reason)}", err=True)
        if len(report.refusals) > _SHOWN_REFUSALS:
            typer.echo("  and more, which --json lists.", err=True)
