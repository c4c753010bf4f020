"""`butfor dashboards`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm, fail
from butfor.cli.files import read_document
from butfor.cli.filters import Name, Shared
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Percentiles, RunFilter, ScoresOf, Since, Split, Until, Url, Yes
from butfor.cli.printing import say, show_list, show_reply

if TYPE_CHECKING:
    from butfor.client.dashboards import Dashboard

dashboards = group("Draw dashboards, and keep your own charts in them.")

Number = Annotated[
    int, typer.Argument(metavar="CHART", min=1, help="Its number in `butfor dashboards charts`.")
]
Title = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The chart's title. Default: the metrics' own.")
]
Heading = Annotated[str | None, typer.Option(metavar="TEXT", help="A heading to stand under.")]
Style = Annotated[
    Literal["lines", "bars", "number"] | None, typer.Option(help="How it is drawn. Default: as fits.")
]


def _print(dashboard: "Dashboard", as_json: bool) -> None:
    from butfor.cli.views.dashboards import chart_list

    show_reply(dashboard, chart_list, as_json)


@contextmanager
def _changing(name: str, url: str | None, as_json: bool) -> Iterator[dict[str, Any]]:
    with connect(url) as client:
        dashboard = dict(client.dashboards.get(name))
        yield dashboard
        _print(client.dashboards.update(dashboard), as_json)


def _place(dashboard: dict[str, Any], number: int) -> int:
    if number > len(dashboard["charts"]):
        fail(f"There is no chart {number}: the dashboard has {len(dashboard['charts'])}.")
    return number - 1


def _stated(**settings: Any) -> dict[str, Any]:
    """An empty text takes a setting away."""
    stated = {name: value for name, value in settings.items() if value is not None}
    return stated | {name: None for name in ("split", "evaluator") if stated.get(name) == ""}


@dashboards.command("list")
def list_dashboards(as_json: AsJson = False, url: Url = None) -> None:
    """List the dashboards."""
    from butfor.cli.views.dashboards import dashboard_list

    with connect(url) as client:
        show_list(client.dashboards.all(), dashboard_list, as_json, "There is no dashboard.")


@dashboards.command("show")
def show_dashboard(
    name: Name = "overview",
    condition: RunFilter = None,
    split: Split = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Draw a dashboard in the terminal. By default, the built-in one over the last day."""
    from butfor.cli.views.dashboards import drawn

    with connect(url, condition) as client:
        charts = client.dashboards.get(name)["charts"]
        drawings = client.dashboards.draw(charts, condition, split=split, since=since, until=until)
    show_reply(drawings, drawn, as_json)


@dashboards.command("charts")
def list_charts(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """List a dashboard's charts. With --json, as `save` reads them."""
    with connect(url) as client:
        _print(client.dashboards.get(name), as_json)


@dashboards.command("save")
def save_dashboard(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="What to call it. One of this name is replaced.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, as from `charts --json`.")],
    shared: Shared = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save a dashboard from a file."""
    document = read_document(file)
    charts = document.get("charts") if isinstance(document, dict) else document
    if not isinstance(charts, list):
        fail(f'{file} needs a list of charts, as in {{"charts": [{{"metrics": ["cost"]}}]}}.')
    with connect(url) as client:
        _print(client.dashboards.save(name, charts, shared=shared), as_json)


@dashboards.command("change")
def change_dashboard(
    name: Name,
    new_name: Annotated[str | None, typer.Option("--name", metavar="TEXT", help="Its new name.")] = None,
    shared: Annotated[bool | None, typer.Option("--shared/--private", help="Who sees it.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Rename a dashboard, share it, or make it yours alone."""
    with _changing(name, url, as_json) as dashboard:
        dashboard |= _stated(name=new_name, shared=shared)


@dashboards.command("delete")
def delete_dashboard(name: Name, yes: Yes = False, as_json: AsJson = False, url: Url = None) -> None:
    """Delete a dashboard with its charts."""
    if not yes:
        confirm(f"Delete the dashboard {name} for good?")
    with connect(url) as client:
        client.dashboards.delete(name)
    say({"name": name, "deleted": True}, f"Deleted the dashboard {name}.", as_json)


@dashboards.command("add-chart")
def add_chart(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The dashboard, which is made if need be.")],
    metrics: Annotated[
        list[str], typer.Argument(metavar="METRIC", help="What to draw. `butfor metrics` lists them.")
    ],
    title: Title = None,
    section: Heading = None,
    split: Split = None,
    condition: RunFilter = None,
    percentile: Percentiles = None,
    evaluator: ScoresOf = None,
    style: Style = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add a chart at the end of a dashboard."""
    from butfor.client import NotFoundError

    chart = _stated(metrics=metrics, title=title, section=section, split=split, filter=condition)
    chart |= _stated(percentiles=percentile, evaluator=evaluator, style=style)
    with connect(url) as client:
        try:
            old = client.dashboards.get(name)
        except NotFoundError:
            _print(client.dashboards.save(name, [chart]), as_json)
        else:
            _print(client.dashboards.update({**old, "charts": [*old["charts"], chart]}), as_json)


@dashboards.command("change-chart")
def change_chart(
    name: Name,
    number: Number,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A metric, in place of the chart's own. Repeatable."),
    ] = None,
    title: Title = None,
    section: Heading = None,
    split: Split = None,
    condition: RunFilter = None,
    percentile: Percentiles = None,
    evaluator: ScoresOf = None,
    style: Style = None,
    move_to: Annotated[int | None, typer.Option(metavar="N", min=1, help="Its new number.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change or move a chart. An empty text takes a setting away."""
    with _changing(name, url, as_json) as dashboard:
        chart = dashboard["charts"].pop(_place(dashboard, number))
        chart |= {"percentiles": [], "evaluator": None} if metric else {}
        chart |= _stated(metrics=metric, title=title, section=section, split=split, filter=condition)
        chart |= _stated(percentiles=percentile, evaluator=evaluator, style=style)
        dashboard["charts"].insert(min(move_to or number, len(dashboard["charts"]) + 1) - 1, chart)


@dashboards.command("remove-chart")
def remove_chart(name: Name, number: Number, as_json: AsJson = False, url: Url = None) -> None:
    """Take a chart off a dashboard."""
    with _changing(name, url, as_json) as dashboard:
        del dashboard["charts"][_place(dashboard, number)]
