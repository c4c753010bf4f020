"""`butfor tools`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say
from butfor.cli.terminal import print_json, show
from butfor.contract.kinds import Effect

tools = group("Declare which tools write. Explanations look hardest at those.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The tool's name, as its spans give it.")]

_BASES = {"declared": "you declared it", "annotation": "its annotations", "name": "a guess from its name"}


@tools.command("list")
def list_tools(as_json: AsJson = False, url: Url = None) -> None:
    """List the tools, whether each reads or writes, and on what basis."""
    from butfor.cli.views.layout import Listing, text

    with connect(url) as client:
        known = client.tools.all()
    if as_json:
        print_json(known)
    elif known:
        rows = (
            (
                tool["name"],
                text(tool["effect"], "magenta" if tool["effect"] == "write" else ""),
                f"{tool['runs']:,}",
                text(_BASES.get(tool["basis"], tool["basis"]), "dim"),
            )
            for tool in known
        )
        show(Listing(["~Tool", "Effect", ">Runs", "Basis"], rows))
    else:
        show("No run has called a tool yet.", stderr=True)


@tools.command("set")
def set_effect(
    name: Name,
    effect: Annotated[
        Effect,
        typer.Argument(metavar="EFFECT", help="read, or write if it changes anything outside the agent."),
    ],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Declare that a tool reads or writes."""
    with connect(url) as client:
        client.tools.set_effect(name, effect)
        used = any(tool["name"] == name and tool["runs"] for tool in client.tools.all())
    unused = "" if used else " No stored run calls a tool of that name."
    say({"name": name, "effect": effect}, f"{name!r} counts as a {effect}.{unused}", as_json)


@tools.command("unset")
def unset_effect(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Take a declaration back, so that the tool's effect is inferred."""
    with connect(url) as client:
        client.tools.delete_effect(name)
    sentence = f"The effect of {name!r} is inferred from its annotations and its name."
    say({"name": name, "removed": True}, sentence, as_json)
