"""`butfor migrate`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from butfor.cli.exits import end_check, fail
from butfor.cli.extras import require_extra
from butfor.cli.options import AsJson
from butfor.cli.terminal import print_json, show

_BETWEEN_LINES_SECONDS = 5


class _Lines:
    """A line when a step begins, when it ends, and now and then between. They suit a terminal and a log."""

    def __init__(self) -> None:
        self._step, self._said_at = "", 0.0

    def __call__(self, step: str, done: int, total: int) -> None:
        is_due = time.monotonic() > self._said_at + _BETWEEN_LINES_SECONDS
        if step != self._step or done == total or is_due:
            typer.echo(f"{step}: {done:,} of {total:,}" if total else step, err=True)
            self._step, self._said_at = step, time.monotonic()


def migrate(
    data_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of a stopped server. Default: that of `butfor serve`."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Move a stopped server's data to a cluster, then compare the counts and audit the ledger.

    BUTFOR_POSTGRES_URL, BUTFOR_CLICKHOUSE_URL and BUTFOR_S3_URL name the cluster. The folder stays as it is.
    After an interruption, run it again. Exits with 1 if a count differs or an audit finds something.
    """
    require_extra("server")
    require_extra("cluster")
    from msgspec import to_builtins

    from butfor.cli.views.migration import cautions, migrated_view
    from butfor.server.migrating import migration
    from butfor.server.migrating.report import CannotMigrate

    try:
        migrated = migration.migrate(data_dir, _Lines())
    except CannotMigrate as error:
        fail(str(error))
    if as_json:
        print_json(to_builtins(migrated))
    else:
        show(migrated_view(migrated))
    show(*cautions(migrated), stderr=True)
    end_check(failed=not migrated.passed)
