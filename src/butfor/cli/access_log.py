"""`butfor access-log`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.files import format_of, writing
from butfor.cli.options import AsJson, Limit, Since, Until, Url, output_option
from butfor.cli.printing import say_written, show_list

if TYPE_CHECKING:
    from butfor.client.access_log import AccessQuestion


def access_log(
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
    limit: Limit = 50,
    output: Annotated[Path | None, output_option("Write every entry that matches to a .csv file.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Search who read, exported or changed what."""
    from butfor.cli.views.access import access_entries

    question: AccessQuestion = {"actor": actor, "type": type, "action": action, "target": target}
    question |= {"identifier": identifier, "since": since, "until": until}
    with connect(url) as client:
        if output:
            format_of(output, ("csv",))
            with writing(output) as file:
                client.access_log.export(file, **question)
            say_written(output, as_json)
            return
        found = list(client.access_log.all(limit=limit + 1, **question))
    show_list(found, access_entries, as_json, "No entry matches.", limit)
