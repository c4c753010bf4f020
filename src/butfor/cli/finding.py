"""The commands that list runs."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.options import AsJson, Limit, Since, Until, Url
from butfor.cli.printing import show_list
from butfor.cli.terminal import print_json, show, width

if TYPE_CHECKING:
    from butfor.client.replies import Run


def search(
    words: Annotated[
        list[str], typer.Argument(metavar="TEXT", help="Any id, an identifier in a tool call, or words.")
    ],
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Find runs by any id, identifier or words."""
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
        str | None,
        typer.Argument(metavar="FILTER", help="Which runs, such as 'tool = issue_refund and cost > 0.01'."),
    ] = None,
    since: Since = None,
    until: Until = None,
    order: Annotated[
        Literal["newest", "oldest", "slowest", "costliest"], typer.Option(help="Which runs come first.")
    ] = "newest",
    limit: Limit = 20,
    fields: Annotated[bool, typer.Option("--fields", help="List the fields that a filter can use.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List runs, all or those that match a filter.

    A number after the status, as in `ok (1)`, counts the steps that failed, whether or not the run recovered.
    """
    from butfor.cli.views.runs import unlisted

    if fields:
        _print_fields(url, as_json)
        return
    with connect(url, condition) as client:
        found = list(client.runs(condition, since=since, until=until, order=order, limit=limit + 1))
        gone = unlisted(client.overview(condition, since=since, until=until))
    nothing_sent = (
        f"No runs yet. Set OTEL_EXPORTER_OTLP_ENDPOINT={client.url} for your agent, or try `butfor demo`."
    )
    if_none = "No run matches." if condition or since or until else nothing_sent
    _print_runs(found, limit, as_json, if_none="No stored run matches." if gone else if_none)
    if gone:
        show(gone, stderr=True)


def _print_runs(found: list["Run"], limit: int, as_json: bool, *, if_none: str) -> None:
    from butfor.cli.views.runs import run_table

    show_list(found, lambda listed: run_table(listed, width()), as_json, if_none, limit)


def _print_fields(url: str | None, as_json: bool) -> None:
    from butfor.cli.views.layout import labelled

    with connect(url) as client:
        fields = client.filter_fields()
    if as_json:
        print_json(fields)
    else:
        show(
            labelled(((one["name"], f"{one['description']} ({one['type']})") for one in fields), style="bold")
        )
