"""`butfor issuers`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say, show_reply
from butfor.cli.terminal import plain, print_json

if TYPE_CHECKING:
    from butfor.client.issuers import Issuer

issuers = group("Set whose tokens verify tenants, principals and decisions.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the project calls the issuer.")]
KeyFile = Annotated[
    typer.FileText,
    typer.Argument(
        metavar="FILE",
        encoding="utf-8-sig",
        help="Its public keys: PEM, a certificate, a JWK or a JWKS. - reads standard input.",
    ),
]
Facts = Annotated[
    list[str],
    typer.Option(
        "--for", metavar="FACTS", help="What it may vouch for: any of tenant,principal,decisions. Repeatable."
    ),
]


def _facts(given: list[str]) -> list[str]:
    from typing import get_args

    from butfor.contract.attestations import Fact

    facts = " ".join(given).replace(",", " ").lower().split()
    if not facts or not set(facts) <= set(get_args(Fact)):
        wrong_usage(f"--for takes any of: {', '.join(get_args(Fact))}.")
    return facts


def _public_keys(file: typer.FileText) -> str:
    """Checked here too, so that a private key does not leave this machine."""
    from butfor.contract.issuer_keys import MAX_KEY_CHARACTERS, BadKeyError, read_public_keys

    try:
        text = file.read(MAX_KEY_CHARACTERS + 1)
        read_public_keys(text)
    except UnicodeDecodeError:
        fail(f"{file.name} is not text in UTF-8. Give PEM or JSON, saved as UTF-8.")
    except BadKeyError as error:
        fail(f"{file.name}: {error}")
    return text


def _print(issuer: "Issuer", as_json: bool) -> None:
    from butfor.cli.views.issuers import issuer_view

    show_reply(issuer, issuer_view, as_json)


@issuers.command("list")
def list_issuers(as_json: AsJson = False, url: Url = None) -> None:
    """List the project's audience, its issuers and their keys, and the tokens that were refused."""
    from butfor.cli.views.issuers import issuers_view

    with connect(url) as client:
        found = client.issuers.all()
    show_reply(found, issuers_view, as_json)


@issuers.command()
def keygen(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="For the private key. The public one: FILE.pub.")
    ],
    as_json: AsJson = False,
) -> None:
    """Make a pair of keys for an issuer. It needs no server."""
    from butfor.sdk.signing import Signer

    public_file = Path(f"{file}.pub")
    if taken := [path for path in (file, public_file) if os.path.lexists(path)]:
        fail(f"{taken[0]} exists already, and is left as it is.")
    private, public = Signer.new_key_pair()
    try:
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(private)
        public_file.write_text(public)
    except OSError as error:
        fail(f"Cannot write {error.filename}: {error.strerror}.")
    if as_json:
        print_json({"private_key": str(file), "public_key": str(public_file)})
        return
    typer.echo(plain(f"The private key is in {file}. Keep it where no agent can read it."))
    typer.echo(plain(f"Trust it with: butfor issuers add NAME {public_file} --for tenant,principal"))


@issuers.command()
def add(
    name: Name,
    file: KeyFile,
    facts: Facts,
    iss: Annotated[
        str | None, typer.Option("--iss", metavar="ISS", help="The iss claim of its tokens. Default: NAME.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Trust an issuer."""
    vouches_for, public_keys = _facts(facts), _public_keys(file)
    with connect(url) as client:
        _print(client.issuers.add(name, public_keys, vouches_for=vouches_for, iss=iss), as_json)


@issuers.command()
def change(name: Name, facts: Facts, as_json: AsJson = False, url: Url = None) -> None:
    """Change what an issuer may vouch for."""
    with connect(url) as client:
        _print(client.issuers.change(name, vouches_for=_facts(facts)), as_json)


@issuers.command("add-key")
def add_key(name: Name, file: KeyFile, as_json: AsJson = False, url: Url = None) -> None:
    """Give an issuer further keys, before it begins to sign with them."""
    with connect(url) as client:
        _print(client.issuers.add_keys(name, _public_keys(file)), as_json)


@issuers.command()
def revoke_key(
    name: Name,
    key_id: Annotated[str, typer.Argument(metavar="KEY-ID", help="The key's id, from `butfor issuers`.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Refuse, from now on, the tokens that one key has signed."""
    with connect(url) as client:
        _print(client.issuers.revoke_key(name, key_id), as_json)


@issuers.command()
def remove(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Stop trusting an issuer. What it has vouched for so far stays verified."""

    with connect(url) as client:
        client.issuers.remove(name)
    say({"name": name, "removed": True}, f"The issuer {name} is no longer trusted.", as_json)
