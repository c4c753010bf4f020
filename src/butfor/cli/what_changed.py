"""`butfor what-changed`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.options import AsJson, Since, Until, Url
from butfor.cli.terminal import print_json, show


def what_changed(
    condition: Annotated[
        str | None, typer.Argument(metavar="FILTER", help="The runs to compare, such as 'workflow = refund'.")
    ] = None,
    failing: Annotated[
        str | None,
        typer.Option(
            metavar="FILTER", help="Which have failed. Default: an error, a bad review or a root cause."
        ),
    ] = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Name the versions and attributes that set failing runs apart."""
    from butfor.cli.views.what_changed import what_changed_view

    with connect(url, condition) as client:
        found = client.what_changed(condition, failing=failing, since=since, until=until)
    if as_json:
        print_json(found)
    else:
        show(*what_changed_view(found))
