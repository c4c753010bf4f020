"""`butfor remap`."""

from typing import Annotated

import typer

from butfor.cli.options import AsJson, Url, connect, fail


def remap(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    no_wait: Annotated[
        bool, typer.Option("--no-wait", help="Start it, and do not wait for its end.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Map the stored spans again that an older version of Butfor has read.

    It goes on in the server if the command is interrupted, and running the command again shows its progress.
    Exits with status 1 if the server has to put it off.
    """
    from butfor.cli.terminal import console, print_json, show
    from butfor.cli.views.remapping import progress, remap_view

    with connect(url) as client:
        started = client.remapping.start(dry_run=dry_run)
        with console(stderr=True).status("") as spinner:
            for found in [started] if no_wait else client.remapping.follow(started):
                if found["obstacle"]:
                    fail(f"{found['obstacle']} The server will try again.")
                spinner.update(progress(found))
    if as_json:
        print_json(found)
    else:
        show(remap_view(found))
