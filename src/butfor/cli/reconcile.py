"""`butfor reconcile`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import Status, end_check, fail, wrong_usage
from butfor.cli.extras import require_extra
from butfor.cli.options import AsJson, Url
from butfor.cli.terminal import plain, print_json

if TYPE_CHECKING:
    from butfor.reconcilers.configuration import Reconciler


def reconcile(
    file: Annotated[
        Path, typer.Argument(envvar="BUTFOR_RECONCILERS", metavar="FILE", help="The reconcilers, in TOML.")
    ],
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Try the file and its sources with no server, and exit: with 1 if one fails."
        ),
    ] = False,
    once: Annotated[
        bool, typer.Option("--once", help="Make the lookups that are due now, and exit.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Read sources of truth from here, and tell the server what they hold."""
    if as_json and not (check or once):
        wrong_usage("--json goes with --check or --once.")
    require_extra("reconcile")
    from butfor.reconcilers.configuration import load
    from butfor.reconcilers.errors import ConfigurationError

    try:
        reconcilers = load(file)
    except ConfigurationError as error:
        fail(str(error), status=Status.CHECK_FAILED if check else Status.ERROR)
    if check:
        _check(reconcilers, as_json)
    _work(reconcilers, url, once)
    if as_json:
        print_json([{"target": one.declaration.target, "name": one.declaration.name} for one in reconcilers])


def _check(reconcilers: Sequence["Reconciler"], as_json: bool) -> NoReturn:
    from butfor.reconcilers.reading import Caller, failure

    probes = []
    for one in reconcilers:
        (outcome,) = Caller[str](one.source).together([partial(one.source.probe, one.lookup)])
        target, name, passed = one.declaration.target, one.declaration.name, isinstance(outcome, str)
        said = f"{one.source.name}, {outcome}" if isinstance(outcome, str) else failure(one.source, outcome)
        probes.append({"target": target, "name": name, "passed": passed, "message": said})
        if not as_json:
            mark = typer.style("ok    ", fg="green") if passed else typer.style("failed", fg="red")
            typer.echo(f"{mark} {plain(f'{target} {name}: {said}')}")
    if as_json:
        print_json(probes)
    end_check(failed=not all(probe["passed"] for probe in probes))


def _work(reconcilers: Sequence["Reconciler"], url: str | None, once: bool) -> None:
    import logging
    import signal
    import threading
    from contextlib import closing

    from butfor.reconcilers.remote import RemoteDesk
    from butfor.reconcilers.worker import Workers

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    with connect(url) as client, closing(Workers(RemoteDesk(client), reconcilers)) as workers:
        if once:
            workers.work_until_idle()
            return
        client.reconcilers.all()  # a wrong address or key should end the command
        stopping = threading.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: stopping.set())
        workers.start()
        names = ", ".join(one.declaration.name for one in reconcilers)
        typer.echo(plain(f"Reconciling {names} for {client.url}"), err=True)
        while not stopping.wait(1):
            pass
