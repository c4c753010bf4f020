"""The options that mean the same in every command."""

from datetime import datetime
from typing import Annotated, Any

import typer

from butfor.cli.values import past

_WHEN = "an age (2h, 7d) or a time (2026-03-14T09:30), which is local unless it has a zone"


def output_option(help: str) -> Any:
    return typer.Option("--output", "-o", metavar="FILE", dir_okay=False, help=help)


def limit_option(help: str) -> Any:
    return typer.Option("--limit", "-n", min=1, metavar="N", help=help)


Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        help="The server's address. Default: BUTFOR_URL, or else http://127.0.0.1:4318.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")]
Limit = Annotated[
    int, typer.Option("--limit", "-n", min=1, max=1_000_000, metavar="N", help="The most to list.")
]
Since = Annotated[datetime | None, typer.Option(parser=past, metavar="WHEN", help=f"From {_WHEN}.")]
Until = Annotated[datetime | None, typer.Option(parser=past, metavar="WHEN", help="Up to an age or a time.")]
RunFilter = Annotated[
    str | None,
    typer.Option("--filter", metavar="FILTER", help="Only the runs that match, as in `butfor runs`."),
]
Split = Annotated[
    str | None,
    typer.Option(metavar="FIELD", help="Tell apart by a field, such as workflow, release, model or user."),
]
Percentiles = Annotated[
    list[float] | None,
    typer.Option(
        "--percentile",
        "-p",
        metavar="N",
        help="The percentile of a latency. Repeatable. Default: 50, 95 and 99.",
    ),
]
ScoresOf = Annotated[str | None, typer.Option(metavar="NAME", help="The evaluator whose scores count.")]
Nobody = Annotated[bool, typer.Option("--nobody", help="Take back the owner that was set.")]
