"""`butfor export`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail, wrong_usage
from butfor.cli.files import tidying_when_terminated
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Percentiles, ScoresOf, Since, Split, Until, Url, output_option
from butfor.cli.printing import say_written

if TYPE_CHECKING:
    from butfor.client.exports import Exports

export = group("Write runs, spans or metrics as CSV, JSON Lines or Parquet.")

_FORMAT_HELP = "How to write them. Default: by the file's ending, or jsonl on standard output."

Condition = Annotated[str | None, typer.Argument(metavar="FILTER", help="Which runs, as in `butfor runs`.")]
Output = Annotated[
    Path | None, output_option("The file, which appears once it is whole. Default: standard output.")
]
Format = Annotated[Literal["csv", "jsonl", "parquet"] | None, typer.Option(help=_FORMAT_HELP)]


@contextmanager
def _exporting(
    url: str | None, output: Path | None, format: str | None, condition: str | None, as_json: bool
) -> Iterator[tuple["Exports", Path | BinaryIO]]:

    path = None if output == Path("-") else output
    if not path and format == "parquet" and sys.stdout.isatty():
        wrong_usage("Parquet is not text. Name a file with --output.")
    if as_json and not path:
        wrong_usage("The rows take up standard output. Give --output, or leave --json out.")
    with connect(url, condition) as client, tidying_when_terminated():
        try:
            yield client.exports, path or sys.stdout.buffer
        except BrokenPipeError:
            raise  # which ends the command quietly
        except OSError as error:
            fail(f"Cannot write {path or 'the output'}: {error.strerror}.")

    if path:
        say_written(path, as_json)


@export.command("runs")
def export_runs(
    condition: Condition = None,
    output: Output = None,
    format: Format = None,
    since: Since = None,
    until: Until = None,
    all_traffic: Annotated[
        bool, typer.Option("--all-traffic", help="Add the figures of runs that were sampled out or expired.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write a row for each run that matches, newest first."""
    with _exporting(url, output, format, condition, as_json) as (exports, to):
        exports.runs(to, condition, since=since, until=until, format=format, all_traffic=all_traffic)


@export.command("spans")
def export_spans(
    condition: Condition = None,
    output: Output = None,
    format: Annotated[
        Literal["csv", "jsonl", "parquet", "otlp"] | None, typer.Option(help=_FORMAT_HELP)
    ] = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write a row for each span of the runs that match. `butfor import` reads the format otlp back."""
    with _exporting(url, output, format, condition, as_json) as (exports, to):
        exports.spans(to, condition, since=since, until=until, format=format)


@export.command("metrics")
def export_metrics(
    condition: Condition = None,
    output: Output = None,
    format: Format = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A metric. Repeatable. Default: all that have the split."),
    ] = None,
    split: Split = None,
    percentile: Percentiles = None,
    evaluator: ScoresOf = None,
    since: Since = None,
    until: Until = None,
    bucket: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="A row's period: 5m, 1h or 1d, say, or whole. Default: as fits."),
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Where days begin. Default: UTC.")
    ] = None,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many values of the split to tell apart.")
    ] = 100,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write a row for each period of each metric, over all traffic. By default, of the last day."""
    with _exporting(url, output, format, condition, as_json) as (exports, to):
        exports.metrics(
            to,
            condition,
            metrics=metric or (),
            split=split,
            percentiles=percentile or (),
            evaluator=evaluator,
            since=since,
            until=until,
            bucket=bucket,
            time_zone=time_zone,
            top=top,
            format=format,
        )
