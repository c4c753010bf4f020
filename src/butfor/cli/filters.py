"""`butfor filters`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url, Yes
from butfor.cli.printing import say, show_list
from butfor.cli.terminal import plain_lines, print_json, show

filters = group("Keep filters under a name.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Its name or id.")]
Shared = Annotated[
    bool | None,
    typer.Option(
        "--shared/--private", help="Share it with the project, or not. Default: shared, if you may."
    ),
]


@filters.command("list")
def list_filters(as_json: AsJson = False, url: Url = None) -> None:
    """List the saved filters."""
    from butfor.cli.views.dashboards import filter_list

    with connect(url) as client:
        found = client.filters.all()
    show_list(found, filter_list, as_json, "No filter is saved. `butfor filters save NAME FILTER` saves one.")


@filters.command("save")
def save_filter(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="What to call it. One of this name is replaced.")
    ],
    condition: Annotated[str, typer.Argument(metavar="FILTER", help="A filter, as `butfor runs` takes it.")],
    shared: Shared = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save a filter, which the pages' filter boxes then offer."""
    from butfor.cli.views.dashboards import filter_list

    with connect(url, condition.strip()) as client:
        saved = client.filters.save(name, condition.strip(), shared=shared)
    print_json(saved) if as_json else show(filter_list([saved]))


@filters.command("show")
def show_filter(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Print a filter's text, as for: butfor runs "$(butfor filters show NAME)"."""

    with connect(url) as client:
        saved = client.filters.get(name)
    print_json(saved) if as_json else typer.echo(plain_lines(saved["filter"]))


@filters.command("delete")
def delete_filter(name: Name, yes: Yes = False, as_json: AsJson = False, url: Url = None) -> None:
    """Delete a saved filter."""
    if not yes:
        confirm(f"Delete the filter {name} for good?")
    with connect(url) as client:
        client.filters.delete(name)
    say({"name": name, "deleted": True}, f"Deleted the filter {name}.", as_json)
