"""`butfor ledger`, `audit`, `bundle` and `verify`."""

from pathlib import Path
from typing import Annotated

import typer

from butfor.cli.lookup import IdOrKey, only_run
from butfor.cli.options import AsJson, Url, connect, fail, group_url, writing

ledger = typer.Typer(invoke_without_command=True)

_MAX_NOTE_BYTES = 2**20


def _read(path: Path) -> str:
    """A key, a checkpoint or a certificate, however an editor or a mail has ended its lines."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(_MAX_NOTE_BYTES)
    except OSError as error:
        fail(f"Cannot read {path}: {error.strerror}.")
    except UnicodeDecodeError:
        fail(f"{path} is not text in UTF-8.")


@ledger.callback()
def show_health(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """Show the ledger's health, its key or its checkpoint."""
    if context.invoked_subcommand:
        return
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.ledger import health_view

    with connect(url) as client:
        health = client.ledger.health()
    if as_json:
        print_json(health)
    else:
        show(health_view(health))


@ledger.command("key")
def print_key(context: typer.Context, url: Url = None) -> None:
    """Print the public key, for those who verify bundles."""
    from butfor.cli.terminal import plain_lines

    with connect(url or group_url(context)) as client:
        typer.echo(plain_lines(client.ledger.key()).encode(), nl=False)


@ledger.command("checkpoint")
def print_checkpoint(context: typer.Context, url: Url = None) -> None:
    """Print a signed checkpoint, to keep elsewhere for `butfor audit --checkpoint`."""
    from butfor.cli.terminal import plain_lines

    with connect(url or group_url(context)) as client:
        typer.echo(plain_lines(client.ledger.checkpoint()).encode(), nl=False)


def audit(
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also check that the log begins with this earlier checkpoint."),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="Write the new checkpoint here, unless the log itself is at fault.",
        ),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Name what was altered, removed, inserted or rolled back in the stores. Exits 1 if anything was."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.ledger import audit_view

    kept = _read(checkpoint) if checkpoint else None
    with connect(url) as client:
        result = client.ledger.audit(kept)
    if as_json:
        print_json(result)
    else:
        show(audit_view(result, has_checkpoint=kept is not None))
    if save and any(found["place"] == "log" for found in result["discrepancies"]):
        show("The new checkpoint was not saved.", stderr=True)
    elif save:
        with writing(save) as file:
            file.write(result["checkpoint"].encode())
    raise typer.Exit(result["status"] != "passed")


def bundle(
    run: IdOrKey,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", dir_okay=False, help="Default: butfor-evidence-ID.zip."
        ),
    ] = None,
    url: Url = None,
) -> None:
    """Save a task's evidence with its proofs, for `butfor verify`."""
    from butfor.cli.terminal import show
    from butfor.cli.views.layout import text

    with connect(url) as client:
        trace_id = only_run(client, run)
        path = output or Path(f"butfor-evidence-{trace_id[:8]}.zip")
        with writing(path) as file:
            client.ledger.bundle(trace_id, file)
    show(text(f"Wrote {path}."), stderr=True)


def verify(
    path: Annotated[
        Path, typer.Argument(metavar="BUNDLE", help="The zip, or the folder that it unpacks to.")
    ],
    key: Annotated[Path, typer.Option(metavar="FILE", help="What `butfor ledger key` printed.")],
    authority: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Require timestamps signed under this root certificate (PEM)."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Check a bundle, with no server. Exits 1 if anything was changed, added or removed."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.ledger import verification_json, verification_view
    from butfor.proofs import bundle, verification
    from butfor.proofs.errors import ProofError
    from butfor.proofs.notes import PublicKey
    from butfor.proofs.timestamps import parse_authorities

    reading = key
    try:
        public_key = PublicKey.parse(_read(key))
        authorities = parse_authorities(_read(reading := authority).encode()) if authority else ()
        files, ignored = bundle.read(reading := path)
    except ProofError as error:
        fail(f"{reading}: {error}")
    except OSError as error:
        fail(f"Cannot read {path}: {error.strerror or error}.")
    result = verification.verify(files, public_key, authorities)
    result.ignored = ignored
    if as_json:
        print_json(verification_json(result))
    else:
        show(verification_view(result, is_authority_checked=bool(authorities)))
    raise typer.Exit(bool(result.problems))
