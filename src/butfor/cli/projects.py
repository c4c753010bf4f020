"""`butfor projects` and `butfor keys`."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say, show_list
from butfor.cli.terminal import plain, print_json, show
from butfor.cli.values import future

if TYPE_CHECKING:
    from butfor.client.projects import ApiKey, Project

projects = group("Make and rename projects.")
keys = group("Make and revoke API keys.")

Role = Literal["ingest", "verifier", "evaluator", "viewer", "developer", "auditor", "admin"]
ProjectName = Annotated[str, typer.Argument(metavar="NAME", help="What people call the project.")]


@projects.command("list")
def list_projects(as_json: AsJson = False, url: Url = None) -> None:
    """List the projects."""
    from butfor.cli.views.layout import Listing, text
    from butfor.cli.views.units import age

    with connect(url) as client:
        found = client.projects.all()
    if as_json:
        print_json(found)
    else:
        rows = ((text(one["id"], "cyan"), one["name"], age(one["created_at"])) for one in found)
        show(Listing(["Id", "~Name", "Made"], rows))


@projects.command("create")
def create_project(name: ProjectName, as_json: AsJson = False, url: Url = None) -> None:
    """Make a project. It takes the server's admin key."""
    with connect(url) as client:
        project = client.projects.create(name)
    advice = f"Give its agents a key: BUTFOR_PROJECT={project['id']} butfor keys create ingest"
    _print_project(project, as_json, f"Made the project {project['id']}.", advice)


@projects.command("rename")
def rename_project(
    project_id: Annotated[str, typer.Argument(metavar="ID", help="The project's id, which stays.")],
    name: ProjectName,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Rename a project."""
    with connect(url) as client:
        project = client.projects.rename(project_id, name)
    _print_project(project, as_json, f"The project {project['id']} is now named “{project['name']}”.")


def _print_project(project: "Project", as_json: bool, *lines: str) -> None:

    if as_json:
        print_json(project)
    else:
        typer.echo("\n".join(map(plain, lines)))


@keys.command("list")
def list_keys(
    every: Annotated[
        bool, typer.Option("--all", help="Also those that have expired or were revoked.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the keys in force."""
    from butfor.cli.views.access import key_list

    with connect(url) as client:
        found = list(client.keys.all(None if every else "active"))
    show_list(
        found, key_list, as_json, "The project has no key in force. `butfor keys create ROLE` makes one."
    )


@keys.command("create")
def create_key(
    role: Annotated[
        Role,
        typer.Argument(
            metavar="ROLE", help="ingest, verifier, evaluator, viewer, developer, auditor or admin."
        ),
    ],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Who or what uses it. Default: the role.")
    ] = None,
    tenant: Annotated[
        str | None, typer.Option("--tenant", metavar="TENANT", help="Write and read only as this tenant.")
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="RIGHT", help="Withhold a right of the role, such as content. Repeatable."),
    ] = None,
    expires: Annotated[
        datetime | None,
        typer.Option(
            parser=future, metavar="WHEN", help="After a while (12h, 90d) or at a time (2030-01-31)."
        ),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a key, and print it. It is not shown again."""
    from butfor.cli.views.access import new_key

    with connect(url) as client:
        made = client.keys.create(role, name=name, tenant=tenant, without=without or (), expires_at=expires)
    if as_json:
        print_json(made)
    else:
        show(new_key(made), stderr=True)
        typer.echo(made["key"])


@keys.command("revoke")
def revoke_key(
    wanted: Annotated[str, typer.Argument(metavar="KEY", help="The key's id, or its name.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Revoke a key. The next request with it is refused."""

    with connect(url) as client:
        key = _one_key(list(client.keys.all()), wanted)
        client.keys.revoke(key["id"])
    say({"id": key["id"], "state": "revoked"}, f"Revoked the key {key['id']}, “{key['name']}”.", as_json)


def _one_key(known: list["ApiKey"], wanted: str) -> "ApiKey":
    found = [key for key in known if key["id"] == wanted.lower()] or [
        key for key in known if key["name"] == wanted and key["state"] == "active"
    ]
    if not found:
        fail(
            "The project has no key with that id, and none in force with that name.",
            "`butfor keys` lists them.",
        )
    if len(found) > 1:
        ids = ", ".join(key["id"] for key in found[:10])
        fail(f"{len(found)} keys have that name. Give one's id: {ids}.")
    return found[0]
