"""`butfor filters`."""

from typing import Annotated

import typer

from butfor.cli.finding import point_at
from butfor.cli.options import AsJson, Url, connect, group_url

filters = typer.Typer(invoke_without_command=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="Its name or id.")]
Shared = Annotated[
    bool | None,
    typer.Option("--shared/--private", help="With the project, or yours alone. Default: shared, if you may."),
]


@filters.callback()
def list_filters(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """List, save and delete named filters."""
    if context.invoked_subcommand:
        return
    from butfor.cli.listing import show_list
    from butfor.cli.views.dashboards import filter_list

    with connect(url) as client:
        found = client.filters.all()
    show_list(found, filter_list, as_json, "No filter is saved. `butfor filters save NAME FILTER` saves one.")


@filters.command("save")
def save_filter(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="One of this name is replaced.")],
    condition: Annotated[str, typer.Argument(metavar="FILTER", help="As `butfor runs` takes it.")],
    shared: Shared = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save a filter, which the pages' filter boxes then offer."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.dashboards import filter_list
    from butfor.client import FilterError

    with connect(url or group_url(context)) as client:
        try:
            saved = client.filters.save(name, condition.strip(), shared=shared)
        except FilterError as error:
            point_at(error, condition.strip())
    print_json(saved) if as_json else show(filter_list([saved]))


@filters.command("show")
def show_filter(context: typer.Context, name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Print a filter's text, as for: butfor runs "$(butfor filters show NAME)"."""
    from butfor.cli.terminal import plain_lines, print_json

    with connect(url or group_url(context)) as client:
        saved = client.filters.get(name)
    print_json(saved) if as_json else typer.echo(plain_lines(saved["filter"]))


@filters.command("delete")
def delete_filter(context: typer.Context, name: Name, url: Url = None) -> None:
    """Delete a saved filter."""
    with connect(url or group_url(context)) as client:
        client.filters.delete(name)
    typer.echo("Deleted.", err=True)
