"""`butfor agents`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Nobody, Url
from butfor.cli.printing import say
from butfor.cli.terminal import plain_lines, print_json, show

agents = group("See what each release of an agent is made of.")

Name = Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")]
Release = Annotated[
    str | None,
    typer.Option(
        "--release", metavar="RELEASE", help="The release, or (none) for runs with none. Default: the newest."
    ),
]
_PART = "A part as `butfor agents show` names it, such as tool_schema.refund."


@agents.command("list")
def list_agents(as_json: AsJson = False, url: Url = None) -> None:
    """List the agents that runs show."""

    from butfor.cli.views.agents import agent_list

    with connect(url) as client:
        found = client.agents.all()
    if as_json:
        print_json(found)
    elif found["items"] or found["lag_seconds"]:
        show(*agent_list(found))
    else:
        show("No run shows an agent, a model call or a tool call yet.", stderr=True)


@agents.command("show")
def show_agent(name: Name, release: Release = None, as_json: AsJson = False, url: Url = None) -> None:
    """List a release's parts, with their versions and owners."""
    from butfor.cli.views.agents import agent_view

    with connect(url) as client:
        found = client.agents.get(name, release)
    print_json(found) if as_json else show(*agent_view(found))


@agents.command("text")
def show_text(
    name: Name,
    part: Annotated[str, typer.Argument(metavar="PART", help=_PART)],
    release: Release = None,
    digest: Annotated[
        str | None,
        typer.Option("--digest", metavar="DIGEST", help="Which of its texts. Default: the most used."),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print a system prompt or a tool's definition."""

    with connect(url) as client:
        found = client.agents.text(name, part, release, digest=digest)
    print_json(found) if as_json else typer.echo(plain_lines(found["text"]))


@agents.command("compare")
def compare_releases(
    name: Name,
    earlier: Annotated[
        str | None,
        typer.Argument(metavar="FROM", help="The earlier release. Default: the one before the newest."),
    ] = None,
    later: Annotated[
        str | None, typer.Argument(metavar="TO", help="The later release. Default: the newest.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what changed between two releases, and what happened to outcomes."""
    from butfor.cli.views.agents import comparison_view

    with connect(url) as client:
        found = client.agents.compare(name, earlier, later)
    print_json(found) if as_json else show(*comparison_view(found))


@agents.command()
def assign(
    name: Name,
    owner: Annotated[str | None, typer.Argument(metavar="OWNER", help="A person or a team.")] = None,
    part: Annotated[str | None, typer.Option("--part", metavar="PART", help=_PART)] = None,
    nobody: Nobody = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say who answers for an agent or for one of its parts."""

    if bool(owner and owner.strip()) == nobody:
        wrong_usage("Give either an owner or --nobody.")
    with connect(url) as client:
        client.agents.set_owner(name, owner, part=part)
    what = f"{part} of {name}" if part else name
    sentence = f"No owner is set for {what} any more." if nobody else f"{owner} answers for {what}."
    say({"agent": name, "part": part, "owner": None if nobody else owner}, sentence, as_json)
