"""`butfor people`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say, show_list
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.people import Invitation, Member, NewInvitation, PasswordReset, Person

people = group("Invite and manage the people who sign in.")

Email = Annotated[str, typer.Argument(metavar="EMAIL", help="The person's email address.")]
Role = Annotated[
    Literal["viewer", "evaluator", "developer", "auditor", "admin"],
    typer.Argument(metavar="ROLE", help="viewer, evaluator, developer, auditor or admin."),
]
Tenant = Annotated[str | None, typer.Option("--tenant", metavar="TENANT", help="See only this tenant.")]
Without = Annotated[
    list[str] | None,
    typer.Option(metavar="RIGHT", help="Withhold a right of the role, such as content. Repeatable."),
]

Listed = TypeVar("Listed", "Member", "Person", "Invitation")


def _find(known: Iterable[Listed], email: str) -> Listed | None:
    wanted = email.strip().lower()
    return next((one for one in known if wanted in (one["email"].lower(), one["id"])), None)


def _account(client: "Client", email: str) -> "Person":
    if not (person := _find(client.people.accounts(), email)):
        fail(f"{email} has no account.", "`butfor people accounts` lists them.")
    return person


def _print_link(made: "NewInvitation | PasswordReset", email: str, as_json: bool) -> None:
    from butfor.cli.views.units import local_time

    if not as_json:
        until = local_time(made["expires_at"])
        typer.echo(
            plain(f"Give this link to {email}. No mail is sent. It works once, until {until}."), err=True
        )
    say(made, made["link"], as_json)


@people.command("list")
def list_members(as_json: AsJson = False, url: Url = None) -> None:
    """List the project's members and invitations."""
    from butfor.cli.views.people import member_list

    with connect(url) as client:
        members, invitations = list(client.people.members()), list(client.people.invitations())
    if as_json:
        print_json({"members": members, "invitations": invitations})
    elif members or invitations:
        show(member_list(members, invitations))
    else:
        show("The project has no members. `butfor people invite EMAIL ROLE` invites one.", stderr=True)


@people.command()
def invite(
    email: Email,
    role: Role,
    tenant: Tenant = None,
    without: Without = None,
    manages_server: Annotated[
        bool, typer.Option("--manages-server", help="Also an admin of every project and account.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print a one-time link into the project."""
    with connect(url) as client:
        made = client.people.invite(
            email, role, tenant=tenant, without=without or (), manages_server=manages_server
        )
    _print_link(made, made["email"], as_json)


@people.command("set-role")
def set_role(
    email: Email,
    role: Role,
    tenant: Annotated[
        str | None,
        typer.Option(
            "--tenant", metavar="TENANT", help='See only this tenant; "" for all. Default: as before.'
        ),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="RIGHT", help='Withhold a right; "" for none. Repeatable. Default: as before.'),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change a member's role. With the server's admin key, also add someone who has an account."""
    with connect(url) as client:
        if before := _find(client.people.members(), email):
            person_id = before["id"]
            tenant = before["tenant"] if tenant is None else tenant
            without = without or before["without"]
        elif client.people.me()["manages_server"]:
            person_id = _account(client, email)["id"]
        else:
            fail(f"{email} is not a member.", "`butfor people invite` invites them.")
        withheld = [right for right in without or () if right]
        member = client.people.set_role(person_id, role, tenant=tenant or None, without=withheld)
    limits = f" without {', '.join(member['without'])}" if member["without"] else ""
    limits += f", for the tenant {member['tenant']}" if member["tenant"] else ""
    say(member, f"{member['email']} now has the role {role}{limits}.", as_json)


@people.command()
def remove(email: Email, as_json: AsJson = False, url: Url = None) -> None:
    """Take someone out of the project, or withdraw their invitation."""
    with connect(url) as client:
        if member := _find(client.people.members(), email):
            client.people.remove_member(member["id"])
            warning = " While a rule matches them, their next sign-in brings them back." * member["by_rule"]
            say(member, f"Removed {member['email']} from the project.{warning}", as_json)
        elif invitation := _find(client.people.invitations(), email):
            client.people.withdraw_invitation(invitation["id"])
            say(invitation, f"Withdrew the invitation of {invitation['email']}.", as_json)
        else:
            fail(f"{email} is neither a member nor invited.", "`butfor people` lists them.")


@people.command()
def accounts(as_json: AsJson = False, url: Url = None) -> None:
    """List everyone on the server. Commands about accounts take its admin key."""
    from butfor.cli.views.people import account_list

    with connect(url) as client:
        found = list(client.people.accounts())
    show_list(
        found,
        account_list,
        as_json,
        "Nobody has an account. `butfor people invite EMAIL ROLE` invites someone.",
    )


@people.command("reset-password")
def reset_password(email: Email, as_json: AsJson = False, url: Url = None) -> None:
    """End a password, and print a link that sets a new one."""
    with connect(url) as client:
        person = _account(client, email)
        made = client.people.reset_password(person["id"])
    _print_link(made, person["email"], as_json)


def _change(url: str | None, email: str, as_json: bool, outcome: str, **change: bool) -> None:
    with connect(url) as client:
        person = client.people.change_account(_account(client, email)["id"], **change)
    say(person, f"{person['email']} {outcome}.", as_json)


@people.command()
def disable(email: Email, as_json: AsJson = False, url: Url = None) -> None:
    """Sign someone out, and keep them out."""
    _change(url, email, as_json, "is signed out and disabled", disabled=True)


@people.command()
def enable(email: Email, as_json: AsJson = False, url: Url = None) -> None:
    """Let someone who was disabled sign in again."""
    _change(url, email, as_json, "can sign in", disabled=False)


@people.command()
def promote(email: Email, as_json: AsJson = False, url: Url = None) -> None:
    """Let someone manage the server."""
    _change(url, email, as_json, "manages the server", manages_server=True)


@people.command()
def demote(email: Email, as_json: AsJson = False, url: Url = None) -> None:
    """Stop someone managing the server."""
    _change(url, email, as_json, "does not manage the server", manages_server=False)


@people.command("remove-account")
def remove_account(email: Email, as_json: AsJson = False, url: Url = None) -> None:
    """Remove someone from the server."""
    with connect(url) as client:
        person = _account(client, email)
        client.people.remove_account(person["id"])
    say(person, f"Removed the account {person['email']}. Keys that they made go on working.", as_json)
