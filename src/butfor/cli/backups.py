"""`butfor backup` and `butfor restore`."""

import io
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Annotated, Any

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import Status, fail, wrong_usage
from butfor.cli.extras import require_extra
from butfor.cli.files import tidying_when_terminated
from butfor.cli.options import AsJson, Url
from butfor.cli.terminal import print_json, show

_PIPE = Path("-")


def _target(given: Path, name: str, as_json: bool) -> Path | IO[bytes]:
    if given != _PIPE:
        if (given := given.expanduser()).is_dir():
            return given / name
        if not given.suffix:  # as a file, each backup would replace the one before
            fail(f"There is no folder {given}. Make it, or name a file with an ending, such as .tar.")
        return given
    if as_json or sys.stdout.isatty():
        wrong_usage("With -, send standard output to a pipe or a file, and leave --json out.")
    return sys.stdout.buffer


def backup(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            show_default=False,
            help="A file, a folder to save it in, or - for standard output. Default: this folder.",
        ),
    ] = Path(),
    erasures_only: Annotated[
        bool,
        typer.Option("--erasures-only", help="Save only the small list for `butfor restore --erasures`."),
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Save all that a running server holds as one file. It takes the admin key, if the server has one."""
    from butfor.cli.views.backups import saved_list_view, saved_view

    name = "butfor-erasures.json" if erasures_only else f"butfor-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.tar"
    target = _target(path, name, as_json)
    where = str(target) if isinstance(target, Path) else "standard output"
    with connect(url) as client, tidying_when_terminated():
        try:
            if erasures_only:
                count = client.backups.save_erasures(target)
                reply: Any = {"erasures": count}
                view = saved_list_view(count, where)
            else:
                reply = client.backups.take(target)
                view = saved_view(reply, where)
        except OSError as error:
            fail(f"Cannot write to {where}: {error.strerror}.")
    if as_json:
        print_json({**reply, "path": where})
    else:
        show(view, stderr=path == _PIPE)


def _erasures(source: str | None) -> bytes | Path | None:
    if source is None:
        return None
    if source.startswith(("http://", "https://")):
        with connect(source) as client:
            client.backups.save_erasures(saved := io.BytesIO())
        return saved.getvalue()
    if not source.strip():
        raise typer.BadParameter("It is empty.", param_hint="--erasures")
    try:
        return path if (path := Path(source).expanduser()).is_dir() else path.read_bytes()
    except OSError as error:
        fail(f"Cannot read the erasures in {source}: {error.strerror}.")


def restore(
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(metavar="FILE", help="The backup, or - for standard input.")
    ],
    data_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder. Default: that of `butfor serve`."),
    ] = None,
    erasures: Annotated[
        str | None,
        typer.Option(
            metavar="SOURCE",
            help="Apply again the erasures made since the backup: from the running server's URL, its data "
            "folder, or the file that `butfor backup --erasures-only` saved.",
        ),
    ] = None,
    trial: Annotated[
        bool, typer.Option("--trial", help="Make a copy whose server sends no alert and forwards nothing.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit with 1 if it could not be restored.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a data folder from a backup. It needs no running server.

    An encrypted backup takes its key in BUTFOR_ENCRYPTION_KEY or BUTFOR_ENCRYPTION_KEY_FILE. If anything is
    wrong, it leaves nothing behind.
    """
    require_extra("server")
    from msgspec import to_builtins

    from butfor.cli.views import backups as views
    from butfor.server import restoring

    listed = _erasures(erasures)
    try:
        with tidying_when_terminated():
            if check:
                checked = restoring.check(file, listed)
                reply, view = to_builtins(checked), views.checked_view(checked)
            else:
                done = restoring.restore(file, data_dir, listed, trial, lambda step: show(step, stderr=True))
                reply, view = to_builtins(done), views.restored_view(done)
    except restoring.CannotRestore as error:
        fail(str(error), status=Status.CHECK_FAILED if check else Status.ERROR)
    if as_json:
        print_json(reply)
    else:
        show(view)
    if not check:
        show(*views.cautions(done), stderr=True)
