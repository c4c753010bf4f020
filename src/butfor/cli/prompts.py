"""`butfor prompts`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm, fail, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Limit, Url, Yes
from butfor.cli.printing import say, show_list, show_reply
from butfor.cli.prompt_arguments import Values, Variables, given_values, name_and_version, named_file
from butfor.cli.prompt_files import Note, check, confirm_breaking, pull, push
from butfor.cli.prompt_usage import monitor, usage
from butfor.cli.terminal import plain_lines, print_json, show

if TYPE_CHECKING:
    from butfor.client.prompt_replies import LabelChange

prompts = group("Keep versioned prompts, and move their labels.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The prompt.")]
Reference = Annotated[
    str,
    typer.Argument(
        metavar="NAME[@VERSION]", help="The prompt; VERSION is a number or a label. Default: latest."
    ),
]
Label = Annotated[str, typer.Option("--label", metavar="LABEL", help="The label to move.")]
Expected = Annotated[
    int | None,
    typer.Option("--from", min=0, metavar="N", help="Only if the label is at this version; 0: is not set."),
]
Archived = Annotated[bool, typer.Option("--archived", help="List archived prompts too.")]


def _print(change: "LabelChange", as_json: bool) -> None:
    from butfor.cli.views.prompts import change_line

    say(change, change_line(change), as_json)


@prompts.command("list")
def list_prompts(archived: Archived = False, as_json: AsJson = False, url: Url = None) -> None:
    """List the prompts, the last to have changed first."""
    from butfor.cli.views.prompts import prompt_table

    with connect(url) as client:
        found = list(client.prompts.all(archived=archived))
    show_list(found, prompt_table, as_json, "There are no prompts. `butfor prompts push` makes one.")


@prompts.command("show")
def show_version(reference: Reference, as_json: AsJson = False, url: Url = None) -> None:
    """Print a version."""
    from butfor.cli.views.prompts import version_view

    with connect(url) as client:
        version = client.prompts.version(*name_and_version(reference))
    show_reply(version, version_view, as_json)


@prompts.command()
def render(
    reference: Annotated[
        str,
        typer.Argument(
            metavar="NAME[@VERSION]|FILE", help="A stored prompt, by default its latest, or its file."
        ),
    ],
    var: Variables = None,
    values: Values = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Fill in a prompt. Prints the text, or the messages as JSON."""
    from butfor.templates import Template, TemplateError

    given = given_values(var or [], values)
    if local := named_file(reference):
        template = local.file.template
    else:
        with connect(url) as client:
            template = Template.from_json(client.prompts.version(*name_and_version(reference)))
    try:
        rendered = template.render(given)
    except TemplateError as error:
        fail(str(error))
    if isinstance(rendered, str) and not as_json:
        typer.echo("\t".join(map(plain_lines, rendered.split("\t"))), nl=not rendered.endswith("\n"))
    else:
        print_json(rendered)


@prompts.command()
def diff(
    name: Annotated[
        str, typer.Argument(metavar="NAME|FILE", help="A prompt, or a file to compare with FROM.")
    ],
    before: Annotated[
        str | None,
        typer.Argument(metavar="FROM", help="The earlier version. Default: production; for a file, latest."),
    ] = None,
    after: Annotated[
        str | None, typer.Argument(metavar="TO", help="The later version. Default: latest.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show what differs between two versions, or between a version and a file."""
    from butfor.cli.views.layout import text
    from butfor.cli.views.prompts import diff_blocks
    from butfor.templates import Template, compare

    if (local := named_file(name)) and after:
        wrong_usage("A file is compared with one version.")
    with connect(url) as client:
        if local:
            stored = client.prompts.version(local.name, before or "latest")
            found = {"name": local.name, "from_version": stored["version"], "to_version": None}
            found |= asdict(compare(Template.from_json(stored), local.file.template))
        else:
            found = dict(client.prompts.diff(name, before or "production", after or "latest"))
    if as_json:
        print_json(found)
        return
    sides = f"version {found['from_version']} to " + (name if local else f"version {found['to_version']}")
    show(text(f"{found['name']}: from {sides}", "bold"), *(list(diff_blocks(found)) or ["Nothing differs."]))


@prompts.command()
def history(name: Name, limit: Limit = 50, as_json: AsJson = False, url: Url = None) -> None:
    """List a prompt's versions, and who moved its labels when."""
    from butfor.cli.views.prompts import move_table, version_table

    with connect(url) as client:
        versions = list(client.prompts.versions(name, limit=limit))
        moves = list(client.prompts.moves(name, limit=limit))
    if as_json:
        print_json({"versions": versions, "moves": moves})
    else:
        show(version_table(versions), "", move_table(moves) if moves else "No label has been set yet.")


@prompts.command()
def promote(
    reference: Reference,
    label: Label = "production",
    expected: Expected = None,
    note: Note = "",
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Move a label to a version. Asks first if that could break the applications that use it."""
    from butfor.prompts.pushing import labelled_version

    name, wanted = name_and_version(reference)
    with connect(url) as client:
        version = client.prompts.version(name, wanted)["version"]
        present = labelled_version(client.prompts.get(name), label)
        if present and expected in (None, present):
            warnings = client.prompts.diff(name, present, version)["warnings"]
            confirm_breaking(f"version {version}", warnings, yes)
        expected = present if expected is None else expected
        _print(client.prompts.label(name, label, version, expected_version=expected, note=note), as_json)


@prompts.command()
def rollback(
    name: Name,
    label: Label = "production",
    expected: Expected = None,
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Undo a label's last move. Each rollback goes further back."""
    with connect(url) as client:
        change = client.prompts.roll_back(name, label, expected_version=expected, note=note)
    confirm_breaking(f"version {change['to_version']}", change["warnings"], yes=True)
    _print(change, as_json)


@prompts.command()
def unlabel(
    name: Name,
    label: Annotated[str, typer.Argument(metavar="LABEL", help="The label to remove.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Remove a label. A rollback brings it back."""
    with connect(url) as client:
        _print(client.prompts.remove_label(name, label), as_json)


@prompts.command()
def archive(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Leave a prompt out of lists, and refuse changes to it. It is still served."""
    with connect(url) as client:
        say(client.prompts.change(name, archived=True), f"Archived {name}.", as_json)


@prompts.command()
def restore(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Bring an archived prompt back."""
    with connect(url) as client:
        say(client.prompts.change(name, archived=False), f"Restored {name}.", as_json)


@prompts.command()
def delete(
    reference: Annotated[
        str, typer.Argument(metavar="NAME[@VERSION]", help="The prompt. Default: all its versions.")
    ],
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Delete a prompt or one version, if it has no label. A number is never given again."""
    name, wanted = name_and_version(reference)
    with connect(url) as client:
        version, is_one = client.prompts.version(name, wanted)["version"], "@" in reference
        what = f"version {version} of {name}" if is_one else f"{name} and all its versions"
        if not yes:
            confirm(f"Delete {what} for good?")
        client.prompts.delete_version(name, version) if is_one else client.prompts.delete(name)
    say({"name": name, "version": version if is_one else None, "deleted": True}, f"Deleted {what}.", as_json)


prompts.command()(check)
prompts.command()(push)
prompts.command()(pull)
prompts.command()(usage)
prompts.command()(monitor)
