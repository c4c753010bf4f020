"""`butfor dashboards`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.filters import Name, Shared
from butfor.cli.finding import Since, Until, point_at
from butfor.cli.options import AsJson, Url, connect, fail, group_url
from butfor.cli.rules import Filter

if TYPE_CHECKING:
    from butfor.client.dashboards import Dashboard

dashboards = typer.Typer(invoke_without_command=True)

Number = Annotated[int, typer.Argument(metavar="CHART", min=1, help="Its number in `butfor dashboards get`.")]
Split = Annotated[str | None, typer.Option(metavar="BY", help="Such as workflow, release or model.")]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="Default: the metrics' own.")]
Heading = Annotated[str | None, typer.Option(metavar="TEXT", help="A heading to stand under.")]
Percentiles = Annotated[list[float] | None, typer.Option(metavar="N", help="Of a latency. Repeatable.")]
Evaluator = Annotated[str | None, typer.Option(metavar="NAME", help="Whose scores count.")]
Style = Annotated[Literal["lines", "bars", "number"] | None, typer.Option(help="Default: as fits.")]


def _print(dashboard: "Dashboard", as_json: bool) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.dashboards import chart_list

    print_json(dashboard) if as_json else show(chart_list(dashboard))


@contextmanager
def _changing(context: typer.Context, name: str, url: str | None, as_json: bool) -> Iterator[dict[str, Any]]:
    with connect(url or group_url(context)) as client:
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


@dashboards.callback()
def list_dashboards(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """Show dashboards, and save your own charts in them."""
    if context.invoked_subcommand:
        return
    from butfor.cli.listing import show_list
    from butfor.cli.views.dashboards import dashboard_list

    with connect(url) as client:
        show_list(client.dashboards.all(), dashboard_list, as_json, "There is no dashboard.")


@dashboards.command("show")
def show_dashboard(
    context: typer.Context,
    name: Name = "overview",
    condition: Filter = None,
    split: Split = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Draw a dashboard in the terminal. By default, the built-in one over the last day."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.dashboards import drawn
    from butfor.client import FilterError

    with connect(url or group_url(context)) as client:
        charts = client.dashboards.get(name)["charts"]
        try:
            drawings = client.dashboards.draw(charts, condition, split=split, since=since, until=until)
        except FilterError as error:
            point_at(error, condition or "")
    print_json(drawings) if as_json else show(drawn(drawings))


@dashboards.command("get")
def get_dashboard(context: typer.Context, name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """List a dashboard's charts. With --json, as `save` reads them."""
    with connect(url or group_url(context)) as client:
        _print(client.dashboards.get(name), as_json)


@dashboards.command("save")
def save_dashboard(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="One of this name is replaced.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, as from `get --json`.")],
    shared: Shared = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save a dashboard from a file."""
    try:
        document = json.loads(file.read_bytes())
    except OSError as error:
        fail(f"Cannot read {file}: {error.strerror}.")
    except (ValueError, RecursionError) as error:
        fail(f"{file} is not JSON: {error}.")
    charts = document.get("charts") if isinstance(document, dict) else document
    if not isinstance(charts, list):
        fail(f'{file} needs a list of charts, as in {{"charts": [{{"metrics": ["cost"]}}]}}.')
    with connect(url or group_url(context)) as client:
        _print(client.dashboards.save(name, charts, shared=shared), as_json)


@dashboards.command("change")
def change_dashboard(
    context: typer.Context,
    name: Name,
    new_name: Annotated[str | None, typer.Option("--name", metavar="TEXT", help="Its new name.")] = None,
    shared: Annotated[bool | None, typer.Option("--shared/--private", help="Who sees it.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Rename a dashboard, share it, or make it yours alone."""
    with _changing(context, name, url, as_json) as dashboard:
        dashboard |= _stated(name=new_name, shared=shared)


@dashboards.command("delete")
def delete_dashboard(context: typer.Context, name: Name, url: Url = None) -> None:
    """Delete a dashboard with its charts."""
    with connect(url or group_url(context)) as client:
        client.dashboards.delete(name)
    typer.echo("Deleted.", err=True)


@dashboards.command("add-chart")
def add_chart(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The dashboard, which is made if need be.")],
    metrics: Annotated[list[str], typer.Argument(metavar="METRIC", help="`butfor metrics` lists them.")],
    title: Title = None,
    section: Heading = None,
    split: Split = None,
    condition: Filter = None,
    percentile: Percentiles = None,
    evaluator: Evaluator = None,
    style: Style = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add a chart at the end of a dashboard."""
    from butfor.client import NotFoundError

    chart = _stated(metrics=metrics, title=title, section=section, split=split, filter=condition)
    chart |= _stated(percentiles=percentile, evaluator=evaluator, style=style)
    with connect(url or group_url(context)) as client:
        try:
            old = client.dashboards.get(name)
        except NotFoundError:
            _print(client.dashboards.save(name, [chart]), as_json)
        else:
            _print(client.dashboards.update({**old, "charts": [*old["charts"], chart]}), as_json)


@dashboards.command("change-chart")
def change_chart(
    context: typer.Context,
    name: Name,
    number: Number,
    metric: Annotated[list[str] | None, typer.Option(metavar="NAME", help="In place of its own.")] = None,
    title: Title = None,
    section: Heading = None,
    split: Split = None,
    condition: Filter = None,
    percentile: Percentiles = None,
    evaluator: Evaluator = None,
    style: Style = None,
    move_to: Annotated[int | None, typer.Option(metavar="N", min=1, help="Its new number.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change or move a chart. An empty text takes a setting away."""
    with _changing(context, name, url, as_json) as dashboard:
        chart = dashboard["charts"].pop(_place(dashboard, number))
        chart |= {"percentiles": [], "evaluator": None} if metric else {}
        chart |= _stated(metrics=metric, title=title, section=section, split=split, filter=condition)
        chart |= _stated(percentiles=percentile, evaluator=evaluator, style=style)
        dashboard["charts"].insert(min(move_to or number, len(dashboard["charts"]) + 1) - 1, chart)


@dashboards.command("delete-chart")
def delete_chart(
    context: typer.Context, name: Name, number: Number, as_json: AsJson = False, url: Url = None
) -> None:
    """Take a chart off a dashboard."""
    with _changing(context, name, url, as_json) as dashboard:
        del dashboard["charts"][_place(dashboard, number)]
