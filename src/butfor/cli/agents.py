"""`butfor agents`."""

from typing import Annotated

import typer

from butfor.cli.options import AsJson, Url, connect, fail, group_url

agents = typer.Typer(invoke_without_command=True)

Name = Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")]
Release = Annotated[
    str | None,
    typer.Option("--release", metavar="RELEASE", help="Default: the newest. (none) is for runs with none."),
]
_PART = "As `butfor agents show` names it, such as tool_schema.refund."


@agents.callback()
def list_agents(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """See what each release of an agent is made of."""
    if not context.invoked_subcommand:
        _list(url, as_json)


@agents.command("list")
def list_them(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """List the agents that runs show."""
    _list(url or group_url(context), as_json)


def _list(url: str | None, as_json: bool) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.agents import agent_list

    with connect(url) as client:
        found = client.agents.all()
    if as_json:
        print_json(found)
    elif found["agents"] or found["lag_seconds"]:
        show(*agent_list(found))
    else:
        show("No run shows an agent, a model call or a tool call yet.", stderr=True)


@agents.command("show")
def show_agent(
    context: typer.Context, name: Name, release: Release = None, as_json: AsJson = False, url: Url = None
) -> None:
    """List a release's parts, with their versions and owners."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.agents import agent_view

    with connect(url or group_url(context)) as client:
        found = client.agents.get(name, release)
    print_json(found) if as_json else show(*agent_view(found))


@agents.command("text")
def show_text(
    context: typer.Context,
    name: Name,
    part: Annotated[str, typer.Argument(metavar="PART", help=_PART)],
    release: Release = None,
    digest: Annotated[
        str | None, typer.Option("--digest", metavar="DIGEST", help="Default: the most used.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print a system prompt or a tool's definition."""
    from butfor.cli.terminal import plain_lines, print_json

    with connect(url or group_url(context)) as client:
        found = client.agents.text(name, part, release, digest=digest)
    print_json(found) if as_json else typer.echo(plain_lines(found["text"]))


@agents.command("compare")
def compare_releases(
    context: typer.Context,
    name: Name,
    earlier: Annotated[
        str | None, typer.Argument(metavar="[FROM]", help="A release. Default: the one before the newest.")
    ] = None,
    later: Annotated[str | None, typer.Argument(metavar="[TO]", help="Default: the newest.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what changed between two releases, and what happened to outcomes."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.agents import comparison_view

    with connect(url or group_url(context)) as client:
        found = client.agents.compare(name, earlier, later)
    print_json(found) if as_json else show(*comparison_view(found))


@agents.command("owner")
def set_owner(
    context: typer.Context,
    name: Name,
    owner: Annotated[str | None, typer.Argument(metavar="[OWNER]", help="A person or a team.")] = None,
    part: Annotated[str | None, typer.Option("--part", metavar="PART", help=_PART)] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Take back the owner that was set.")] = False,
    url: Url = None,
) -> None:
    """Say who answers for an agent or for one of its parts."""
    from butfor.cli.terminal import show
    from butfor.cli.views.layout import text

    if bool(owner and owner.strip()) == clear:
        fail("Give either an owner or --clear.")
    with connect(url or group_url(context)) as client:
        client.agents.set_owner(name, owner, part=part)
    what = f"{part} of {name}" if part else name
    show(text(f"No owner is set for {what} any more." if clear else f"{owner} answers for {what}."))
