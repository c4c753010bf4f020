"""`butfor export`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

import typer

from butfor.cli.finding import Since, Until, point_at
from butfor.cli.options import Url, connect, fail

if TYPE_CHECKING:
    from butfor.client.exports import Exports

export = typer.Typer(no_args_is_help=True, help="Write runs, spans or metrics as CSV, JSON Lines or Parquet.")

_FORMAT_HELP = "Default: by the file's ending, or jsonl on standard output."

Condition = Annotated[str | None, typer.Argument(metavar="FILTER", help="As `butfor runs` takes it.")]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="FILE", help="It appears once it is whole. Default: standard output."
    ),
]
Format = Annotated[Literal["csv", "jsonl", "parquet"] | None, typer.Option(help=_FORMAT_HELP)]
Written = Annotated[bool, typer.Option("--json", help="Print the file's path and size as JSON.")]


@contextmanager
def _exporting(
    url: str | None, output: Path | None, format: str | None, condition: str | None, as_json: bool
) -> Iterator[tuple["Exports", Path | BinaryIO]]:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.layout import text
    from butfor.client import FilterError

    path = None if output == Path("-") else output
    if not path and format == "parquet" and sys.stdout.isatty():
        fail("Parquet is not text. Name a file with --output.")
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # which tidies up
    with connect(url) as client:
        try:
            yield client.exports, path or sys.stdout.buffer
        except FilterError as error:
            point_at(error, condition or "")
        except BrokenPipeError:
            raise  # Typer ends quietly, as after `| head`
        except OSError as error:
            fail(f"Cannot write {path or 'the output'}: {error.strerror}.")
        finally:
            signal.signal(signal.SIGTERM, usual)
    if path and as_json:
        print_json({"path": str(path), "bytes": path.stat().st_size})
    elif path:
        show(text(f"Wrote {path}, {path.stat().st_size:,} bytes."), stderr=True)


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
    as_json: Written = False,
    url: Url = None,
) -> None:
    """A row for each run that matches, newest first."""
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
    as_json: Written = False,
    url: Url = None,
) -> None:
    """A row for each span of the runs that match. `butfor import` reads the format otlp back."""
    with _exporting(url, output, format, condition, as_json) as (exports, to):
        exports.spans(to, condition, since=since, until=until, format=format)


@export.command("metrics")
def export_metrics(
    condition: Condition = None,
    output: Output = None,
    format: Format = None,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeatable. Default: all that have the split.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="BY", help="Such as workflow, release or model.")
    ] = None,
    percentile: Annotated[
        list[float] | None,
        typer.Option(metavar="N", help="Of a latency. Repeatable. Default: 50, 95 and 99."),
    ] = None,
    evaluator: Annotated[str | None, typer.Option(metavar="NAME", help="Whose scores count.")] = None,
    since: Since = None,
    until: Until = None,
    bucket: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Such as 5m, 1h or 1d, or whole. Default: as fits.")
    ] = None,
    time_zone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Where days begin. Default: UTC.")
    ] = None,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="The split's values that are not summed up as others.")
    ] = 100,
    as_json: Written = False,
    url: Url = None,
) -> None:
    """A row for each period of each metric, over all traffic. By default, of the last day."""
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
