"""`butfor ledger`, `audit`, `bundle` and `verify`."""

from pathlib import Path
from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import check_failed, end_check, fail
from butfor.cli.files import write_text, writing
from butfor.cli.groups import group
from butfor.cli.lookup import RunArgument, only_run
from butfor.cli.options import AsJson, Url, output_option
from butfor.cli.printing import say_written, show_reply
from butfor.cli.terminal import plain_lines, print_json, show

ledger = group("See the ledger's health, its key or its checkpoint.")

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


@ledger.command("show")
def show_health(as_json: AsJson = False, url: Url = None) -> None:
    """Show the ledger's health."""
    from butfor.cli.views.ledger import health_view

    with connect(url) as client:
        health = client.ledger.health()
    show_reply(health, health_view, as_json)


def _print_note(name: str, note: str, as_json: bool) -> None:
    print_json({name: note}) if as_json else typer.echo(plain_lines(note).encode(), nl=False)


@ledger.command("key")
def print_key(as_json: AsJson = False, url: Url = None) -> None:
    """Print the public key, for those who verify bundles."""

    with connect(url) as client:
        _print_note("key", client.ledger.key(), as_json)


@ledger.command("checkpoint")
def print_checkpoint(as_json: AsJson = False, url: Url = None) -> None:
    """Print a signed checkpoint, to keep elsewhere for `butfor audit --checkpoint`."""

    with connect(url) as client:
        _print_note("checkpoint", client.ledger.checkpoint(), as_json)


def audit(
    checkpoint: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also check that the log begins with this earlier checkpoint."),
    ] = None,
    output: Annotated[
        Path | None, output_option("Write the new checkpoint here, unless the log itself is at fault.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Name what was altered, removed, inserted or rolled back in the stores. Exits with 1 if anything was."""
    from butfor.cli.views.ledger import audit_view

    kept = _read(checkpoint) if checkpoint else None
    with connect(url) as client:
        result = client.ledger.audit(kept)
    if as_json:
        print_json(result)
    else:
        show(audit_view(result, has_checkpoint=kept is not None))
    if output and any(found["place"] == "log" for found in result["discrepancies"]):
        show("The new checkpoint was not saved.", stderr=True)
    elif output:
        write_text(output, result["checkpoint"])
    end_check(failed=result["status"] != "passed")


def bundle(
    run: RunArgument,
    output: Annotated[
        Path | None, output_option("The file to write. Default: butfor-evidence-ID.zip.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save a task's evidence with its proofs, for `butfor verify`."""

    with connect(url) as client:
        trace_id = only_run(client, run)
        path = output or Path(f"butfor-evidence-{trace_id[:8]}.zip")
        with writing(path) as file:
            client.ledger.bundle(trace_id, file)
    say_written(path, as_json)


def verify(
    path: Annotated[
        Path, typer.Argument(metavar="BUNDLE", help="The zip, or the folder that it unpacks to.")
    ],
    key: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="The ledger's public key, from Audit → Ledger or `butfor ledger key`."
        ),
    ],
    authority: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Require timestamps signed under this root certificate (PEM)."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a bundle, with no server. Exits with 1 if anything was changed, added or removed."""
    from butfor.cli.views.ledger import verification_json, verification_view
    from butfor.proofs import bundle, verification
    from butfor.proofs.errors import NewerBundleError, ProofError
    from butfor.proofs.notes import PublicKey
    from butfor.proofs.timestamps import parse_authorities

    reading = key
    try:
        public_key = PublicKey.parse(_read(key))
        authorities = parse_authorities(_read(reading := authority).encode()) if authority else ()
    except ProofError as error:
        check_failed(f"{reading}: {error}")
    try:
        files, ignored = bundle.read(path)
    except NewerBundleError as error:
        fail(f"{path}: {error}")
    except ProofError as error:
        result = verification.Verification(problems=[f"{path}: {error}"])
    except OSError as error:
        fail(f"Cannot read {path}: {error.strerror or error}.")
    else:
        result = verification.verify(files, public_key, authorities)
        result.ignored = ignored
    if as_json:
        print_json(verification_json(result))
    else:
        show(verification_view(result, public_key.name, is_authority_checked=bool(authorities)))
    end_check(failed=bool(result.problems))
