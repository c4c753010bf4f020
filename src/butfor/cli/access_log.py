"""`butfor access-log`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.finding import Since, Until
from butfor.cli.options import AsJson, Url, connect, fail, writing

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.access_log import AccessQuestion

access_log = typer.Typer(invoke_without_command=True, subcommand_metavar="")


@access_log.callback()
def list_entries(
    actor: Annotated[
        str | None, typer.Option(metavar="WHO", help="A key's or a person's id, or part of the name.")
    ] = None,
    type: Annotated[
        Literal["read", "export", "change", "refusal"] | None, typer.Option(help="Only entries of this type.")
    ] = None,
    action: Annotated[
        str | None, typer.Option(metavar="NAME", help="An action or part of one, such as get_span or key.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="ID", help="Requests about this trace, key, person or other thing.")
    ] = None,
    identifier: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="Requests that named this value, or read a run that holds it."),
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most entries to list.")] = 50,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every entry that matches to a CSV file.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Search who read, exported or changed what."""
    from butfor.cli.listing import show_list
    from butfor.cli.terminal import show
    from butfor.cli.views.access import access_entries

    question: AccessQuestion = {"actor": actor, "type": type, "action": action, "target": target}
    question |= {"identifier": identifier, "since": since, "until": until}
    with connect(url) as client:
        if export:
            _export(client, question, export)
            return
        found = list(client.access_log.entries(limit=limit + 1, **question))
    show_list(found[:limit], access_entries, as_json, "No entry matches.")
    if len(found) > limit:
        show("There are older entries. Raise --limit, or use --export.", stderr=True)


def _export(client: "Client", question: "AccessQuestion", path: Path) -> None:
    from butfor.cli.terminal import show
    from butfor.cli.views.layout import text

    if path.suffix.lower() != ".csv":
        fail(f"{path} must end in .csv.")
    with writing(path) as file:
        client.access_log.export(file, **question)
    show(text(f"Wrote {path}."), stderr=True)
