"""`butfor remap`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail
from butfor.cli.options import AsJson, DryRun, Url
from butfor.cli.printing import show_reply
from butfor.cli.terminal import console


def remap(
    dry_run: DryRun = False,
    wait: Annotated[bool, typer.Option(help="Wait until it is complete.")] = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Map the stored spans again that an older version of Butfor has read.

    It goes on in the server if the command is interrupted, and running the command again shows its progress.
    Exits with 3 if the server has to put it off.
    """
    from butfor.cli.views.remapping import progress, remap_view

    with connect(url) as client:
        started = client.remapping.start(dry_run=dry_run)
        with console(stderr=True).status("") as spinner:
            for found in client.remapping.follow(started) if wait else [started]:
                if found["obstacle"]:
                    fail(f"{found['obstacle']} The server will try again.")
                spinner.update(progress(found))
    show_reply(found, remap_view, as_json)
