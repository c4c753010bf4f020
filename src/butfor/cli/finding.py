"""The commands that list runs."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from butfor.cli.options import AsJson, Url, connect, fail

if TYPE_CHECKING:
    from butfor.client import FilterError
    from butfor.client.replies import Run

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

Limit = Annotated[
    int, typer.Option("--limit", "-n", min=1, max=1_000_000, metavar="N", help="The most runs to list.")
]


def read_moment(given: str) -> datetime:
    try:
        if unit := _UNITS.get(given[-1:].lower()):
            return datetime.now(UTC) - timedelta(**{unit: abs(float(given[:-1]))})
        return datetime.fromisoformat(given).astimezone(UTC)
    except (ValueError, OverflowError):
        raise typer.BadParameter(
            f"{given!r} is neither an age, such as 30m, 2h or 7d, nor a time, such as 2026-03-14T09:30."
        ) from None


Since = Annotated[
    datetime | None,
    typer.Option(parser=read_moment, metavar="WHEN", help="An age (2h, 7d) or a time (2026-03-14T09:30)."),
]
Until = Annotated[datetime | None, typer.Option(parser=read_moment, metavar="WHEN", help="As --since.")]


def search(
    words: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="Any id, an identifier in a tool call, or words.")
    ],
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Find runs by any id, identifier or words."""
    from butfor.cli.terminal import show
    from butfor.cli.views.runs import sampled_out_table

    wanted = " ".join(words)
    with connect(url) as client:
        found = list(client.search(wanted, limit=limit + 1))
        dropped = client.sampled_out(wanted)
    _print_runs(
        found, limit, as_json, if_none=f"No {'stored ' if dropped['total'] else ''}run matches {wanted!r}."
    )
    if dropped["total"]:
        show(sampled_out_table(dropped, wanted), stderr=as_json)


def runs(
    condition: Annotated[
        str | None, typer.Argument(metavar="FILTER", help="Such as 'tool = issue_refund and cost > 0.01'.")
    ] = None,
    since: Since = None,
    until: Until = None,
    order: Annotated[
        Literal["newest", "oldest", "slowest", "costliest"], typer.Option(help="Which come first.")
    ] = "newest",
    limit: Limit = 20,
    fields: Annotated[bool, typer.Option("--fields", help="List the fields that a filter can use.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List runs, all or those that match a filter."""
    from butfor.cli.terminal import show
    from butfor.cli.views.runs import unlisted
    from butfor.client import FilterError

    if fields:
        _print_fields(url, as_json)
        return
    with connect(url) as client:
        try:
            found = list(client.runs(condition, since=since, until=until, order=order, limit=limit + 1))
        except FilterError as error:
            point_at(error, condition or "")
        gone = unlisted(client.overview(condition, since=since, until=until))
    nothing_sent = (
        f"No runs yet. Set OTEL_EXPORTER_OTLP_ENDPOINT={client.url} for your agent, or try `butfor demo`."
    )
    if_none = "No run matches." if condition or since or until else nothing_sent
    _print_runs(found, limit, as_json, if_none="No stored run matches." if gone else if_none)
    if gone:
        show(gone, stderr=True)


def point_at(error: "FilterError", condition: str) -> NoReturn:
    from rich.cells import cell_len

    from butfor.cli.terminal import plain_lines

    def shown(part: str) -> str:
        return plain_lines(part.replace("\n", " ").replace("\t", " "))

    before, mistake = condition[: error.position], condition[error.position : error.position + error.length]
    marker = " " * cell_len(shown(before)) + "^" * max(cell_len(shown(mistake)), 1)
    fail(str(error), "", f"  {shown(condition)}", f"  {typer.style(marker, fg='red', bold=True)}")


def _print_runs(found: list["Run"], limit: int, as_json: bool, *, if_none: str) -> None:
    from butfor.cli.terminal import print_json, show, width
    from butfor.cli.views.layout import text
    from butfor.cli.views.runs import run_table

    if as_json:
        print_json(found[:limit])
    elif found:
        show(run_table(found[:limit], width()))
    else:
        show(text(if_none), stderr=True)
    if len(found) > limit:
        show(text(f"More than {limit} match. --limit lists more.", "dim"), stderr=True)


def _print_fields(url: str | None, as_json: bool) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.layout import labelled

    with connect(url) as client:
        fields = client.filter_fields()
    if as_json:
        print_json(fields)
    else:
        show(
            labelled(((one["name"], f"{one['description']} ({one['type']})") for one in fields), style="bold")
        )
