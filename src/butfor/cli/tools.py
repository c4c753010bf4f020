from typing import Annotated

import typer

from butfor.cli.options import AsJson, Url, connect, group_url
from butfor.contract.kinds import Effect

tools = typer.Typer(invoke_without_command=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The tool's name, as its spans give it.")]

_BASES = {"declared": "you declared it", "annotation": "its annotations", "name": "a guess from its name"}


@tools.callback()
def list_tools(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """List or declare which tools write. Explanations look hardest at those."""
    if context.invoked_subcommand:
        return
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.layout import Listing, text

    with connect(url) as client:
        known = client.tools()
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
    context: typer.Context,
    name: Name,
    effect: Annotated[Effect, typer.Argument(help="`write` if it changes anything outside the agent.")],
    url: Url = None,
) -> None:
    """Declare that a tool reads or writes."""
    with connect(url or group_url(context)) as client:
        client.set_tool_effect(name, effect)
        used = any(tool["name"] == name and tool["runs"] for tool in client.tools())
    typer.echo(f"{name!r} counts as a {effect}.{'' if used else ' No stored run calls a tool of that name.'}")


@tools.command("unset")
def unset_effect(context: typer.Context, name: Name, url: Url = None) -> None:
    """Take a declaration back, so that the tool's effect is inferred."""
    with connect(url or group_url(context)) as client:
        client.delete_tool_effect(name)
    typer.echo(f"The effect of {name!r} is inferred from its annotations and its name.")
