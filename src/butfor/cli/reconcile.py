from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.options import Url, connect, fail, how_to_install

if TYPE_CHECKING:
    from butfor.reconcilers.configuration import Reconciler

_MODULES = ("cel_expr_python", "jmespath", "pydantic", "sqlalchemy")


def reconcile(
    file: Annotated[
        Path, typer.Argument(envvar="BUTFOR_RECONCILERS", metavar="FILE", help="The reconcilers, in TOML.")
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Try the file and its sources, and exit. Needs no server.")
    ] = False,
    once: Annotated[
        bool, typer.Option("--once", help="Make the lookups that are due now, and exit.")
    ] = False,
    url: Url = None,
) -> None:
    """Read sources of truth from here, and tell the server what they hold."""
    if not all(map(find_spec, _MODULES)):
        fail(*how_to_install("What reads sources of truth", "reconcile"))
    from butfor.reconcilers.configuration import load
    from butfor.reconcilers.errors import ConfigurationError

    try:
        reconcilers = load(file)
    except ConfigurationError as error:
        fail(str(error))
    if check:
        _check(reconcilers)
    else:
        _work(reconcilers, url, once)


def _check(reconcilers: Sequence["Reconciler"]) -> None:
    from butfor.cli.terminal import plain
    from butfor.reconcilers.reading import Caller, failure

    failures = 0
    for one in reconcilers:
        (outcome,) = Caller[str](one.source).together([partial(one.source.probe, one.lookup)])
        if isinstance(outcome, str):
            mark, said = typer.style("ok    ", fg="green"), f"{one.source.name}, {outcome}"
        else:
            mark, said = typer.style("failed", fg="red"), failure(one.source, outcome)
            failures += 1
        typer.echo(f"{mark} {plain(f'{one.declaration.target} {one.declaration.name}: {said}')}")
    if failures:
        raise typer.Exit(1)


def _work(reconcilers: Sequence["Reconciler"], url: str | None, once: bool) -> None:
    import logging
    import signal
    import threading
    from contextlib import closing

    from butfor.cli.terminal import plain
    from butfor.reconcilers.remote import RemoteDesk
    from butfor.reconcilers.worker import Workers

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    with connect(url) as client, closing(Workers(RemoteDesk(client), reconcilers)) as workers:
        if once:
            workers.work_until_idle()
            return
        client.reconcilers()  # a wrong address or key should end the command
        stopping = threading.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: stopping.set())
        workers.start()
        names = ", ".join(one.declaration.name for one in reconcilers)
        typer.echo(plain(f"Reconciling {names} for {client.url}"), err=True)
        while not stopping.wait(1):
            pass
