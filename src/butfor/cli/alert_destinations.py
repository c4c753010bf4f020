"""`butfor alerts destinations`."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, cast

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import check_failed, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say, show_list, show_reply
from butfor.cli.terminal import print_json, show
from butfor.cli.values import pairs

if TYPE_CHECKING:
    from butfor.client.alerts import AlertDestination, MailRelay

destinations = group("Set where notices can go. Changes take the server's admin key.")


class Kind(StrEnum):
    webhook = "webhook"
    slack = "slack"
    email = "email"


Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The destination's name: letters, digits, - and _.")
]
_ADDRESSES = "A URL, or mail addresses. With -, a URL that is a secret is read from standard input."
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", metavar="NAME=VALUE", help="A header of a webhook. Repeatable."),
]
Relay = Annotated[
    list[str] | None,
    typer.Option(
        "--relay",
        metavar="NAME=VALUE",
        help="For mail, in place of the server's relay: host, sender, port, security or user. Repeatable. "
        "With a user, the password is asked for.",
    ),
]


def _secret(prompt: str) -> str:
    return str(
        typer.prompt(prompt, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    ).strip()


def _url(addresses: list[str]) -> str:
    if len(addresses) != 1:
        wrong_usage("Give one URL.")
    return _secret("URL") if addresses == ["-"] else addresses[0]


def _recipients(addresses: list[str]) -> list[str]:
    return [one.strip() for given in addresses for one in given.split(",") if one.strip()]


def _relay(given: list[str] | None) -> "MailRelay | None":
    relay = pairs(given)
    if "user" in relay and "password" not in relay:
        relay["password"] = _secret("The relay's password")
    return cast("MailRelay", relay) or None


@destinations.command("list")
def list_destinations(as_json: AsJson = False, url: Url = None) -> None:
    """List the destinations."""
    from butfor.cli.views.alerts import destination_list

    with connect(url) as client:
        found = client.alerts.destinations.all()
    show_list(found, destination_list, as_json, "There are none. `butfor alerts destinations add` makes one.")


@destinations.command("add")
def add_destination(
    name: Name,
    kind: Annotated[
        Kind, typer.Argument(metavar="KIND", case_sensitive=False, help="webhook, slack or email.")
    ],
    addresses: Annotated[list[str], typer.Argument(metavar="ADDRESS", help=_ADDRESSES)],
    header: Headers = None,
    relay: Relay = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add a destination. A webhook's signing secret is printed once."""
    with connect(url) as client:
        made = client.alerts.destinations.add(
            name,
            kind.value,
            url=None if kind is Kind.email else _url(addresses),
            recipients=_recipients(addresses) if kind is Kind.email else None,
            headers=pairs(header) or None,
            relay=_relay(relay),
        )
    _print(made, as_json)


@destinations.command("change")
def change_destination(
    name: Name,
    addresses: Annotated[list[str] | None, typer.Argument(metavar="ADDRESS", help=_ADDRESSES)] = None,
    header: Headers = None,
    relay: Relay = None,
    server_relay: Annotated[
        bool, typer.Option("--server-relay", help="Use the server's relay again.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change a destination, and try at once what waits for it. A new URL drops the headers."""
    with connect(url) as client:
        is_mail = any(
            one["name"] == name and one["kind"] == "email" for one in client.alerts.destinations.all()
        )
        changed = client.alerts.destinations.change(
            name,
            url=_url(addresses) if addresses and not is_mail else None,
            recipients=_recipients(addresses) if addresses and is_mail else None,
            headers=pairs(header) or None,
            relay=_relay(relay),
            use_server_relay=server_relay,
        )
    _print(changed, as_json)


@destinations.command("pause")
def pause_destination(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Send nothing to a destination for now. It keeps its queue."""
    with connect(url) as client:
        _print(client.alerts.destinations.change(name, paused=True), as_json)


@destinations.command("resume")
def resume_destination(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Go on sending to a destination, beginning with what waits."""
    with connect(url) as client:
        _print(client.alerts.destinations.change(name, paused=False), as_json)


@destinations.command("test")
def test_destination(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Send a test now. Exits with 1 if it is not delivered."""

    with connect(url) as client:
        delivery = client.alerts.destinations.test(name)
    if as_json:
        print_json(delivery)
    if delivery["state"] != "delivered":
        check_failed(f"The test was not delivered. {delivery['error']}")
    if not as_json:
        show(f"The test was delivered. {delivery['error'] or ''}".strip())


@destinations.command("renew-secret")
def renew_secret(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Give a webhook a new signing secret. The last one signs too for a day."""
    with connect(url) as client:
        _print(client.alerts.destinations.renew_secret(name), as_json)


@destinations.command("remove")
def remove_destination(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Remove a destination from the project and from its rules."""
    with connect(url) as client:
        client.alerts.destinations.remove(name)
    say({"name": name, "removed": True}, "Removed the destination.", as_json)


def _print(destination: "AlertDestination", as_json: bool) -> None:
    from butfor.cli.views.alerts import destination_view

    show_reply(destination, destination_view, as_json)
