"""`butfor erasures`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm
from butfor.cli.files import format_of, write_text
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url, Yes, output_option
from butfor.cli.printing import say_written, show_list, show_reply
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.client.erasures import Erasure

erasures = group("Erase a person, and keep the record of that.")

_WAIT_SECONDS = 5


@erasures.command("list")
def list_erasures(
    user_id: Annotated[
        str | None, typer.Option("--user", metavar="USER-ID", help="Only the erasures of this person.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the erasures."""
    from butfor.cli.views.privacy import erasure_list

    with connect(url) as client:
        found = list(client.erasures.all(user_id))
    show_list(
        found, erasure_list, as_json, "No erasure was found. `butfor erasures start USER-ID` erases a person."
    )


@erasures.command("start")
def start_erasure(
    user_id: Annotated[str, typer.Argument(metavar="USER-ID", help="As their spans have it in user.id.")],
    also: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Another identifier of theirs, such as an address. Repeatable."),
    ] = None,
    tenant: Annotated[
        str | None, typer.Option("--tenant", metavar="TENANT", help="Only this tenant's user of that id.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Your name for the request, such as a ticket's number.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    yes: Yes = False,
    wait: Annotated[bool, typer.Option(help="Wait until it is complete.")] = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Remove a person's runs, and their identifiers from what belongs to others. It cannot be undone."""
    from butfor.cli.views.privacy import erasure_preview

    with connect(url) as client:
        if dry_run or not yes:
            preview = client.erasures.preview(user_id, identifiers=also or (), tenant=tenant)
            if dry_run and as_json:
                print_json(preview)
                return
            show(erasure_preview(preview), stderr=not dry_run)
            if dry_run:
                return
            confirm(f"Erase {user_id} for good?")
        erasure = client.erasures.start(user_id, identifiers=also or (), tenant=tenant, reference=reference)
        if wait:
            show(f"Erasure {erasure['id']} is running. It goes on if you stop waiting.", stderr=True)
        while wait and erasure["status"] != "complete":
            told, erasure = erasure["obstacle"], client.erasures.wait(erasure["id"], timeout=_WAIT_SECONDS)
            if erasure["obstacle"] not in (None, told):
                show(plain(f"{erasure['obstacle']} It tries again."), stderr=True)
    _print(erasure, as_json)
    if not as_json:
        show(f"`butfor erasures show {erasure['id']} -o FILE.html` saves this record.", stderr=True)


@erasures.command("show")
def show_erasure(
    erasure_id: Annotated[str, typer.Argument(metavar="ID", help="The erasure's id.")],
    output: Annotated[Path | None, output_option("Also write the record as .html, to hand over.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say how far an erasure has come, what it removed and what a hold kept."""
    if output:
        format_of(output, ("html",))
    with connect(url) as client:
        erasure = client.erasures.get(erasure_id.lower())
        _print(erasure, as_json)
        if output:
            write_text(output, client.erasures.export(erasure["id"]))
            say_written(output, as_json=False)


def _print(erasure: "Erasure", as_json: bool) -> None:
    from butfor.cli.views.privacy import erasure_record

    show_reply(erasure, erasure_record, as_json)
