"""`butfor demo`."""

import os
import signal
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from butfor.cli.exits import fail
from butfor.cli.explain import explain_match, print_explanation
from butfor.cli.extras import require_extra
from butfor.cli.terminal import show

_FOR_THE_PLAYGROUND = ("BUTFOR_PROVIDER", "BUTFOR_SPEND_CAP")
_EXAMPLES = (
    "A-1034",
    "A-1042",
    "A-1046",
    "A-1053",
    "A-2016",
    "A-2019",
    "A-2021",
    "A-2022",
    "A-2026",
    "A-2027",
)


def demo(
    then_exit: Annotated[
        bool, typer.Option("--exit", help="Exit after the explanation, instead of serving on.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            metavar="PORT",
            help="The port to serve on. Default: 4318, or else any free port.",
        ),
    ] = None,
    data_dir: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Keep the runs in this new or empty folder. Default: a temporary one, removed at the end.",
        ),
    ] = None,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", help="Send the demo's alerts there, as signed webhooks.")
    ] = None,
) -> None:
    """Run example refund agents against a payments service, and explain a failure."""
    require_extra("server")
    from butfor.client import ButforError

    if data_dir and data_dir.exists() and any(data_dir.iterdir()):
        fail(f"{data_dir} is not empty, and the demo's runs must not mix with other data.")
    # Settings meant for the user's own agent, such as OTEL_SDK_DISABLED, would silence the demo's.
    for name in [name for name in os.environ if name.upper().startswith(("OTEL_", "BUTFOR_"))]:
        if not name.upper().startswith(_FOR_THE_PLAYGROUND):
            del os.environ[name]
    for request_to_stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(request_to_stop) is not signal.SIG_IGN:  # as under nohup
            signal.signal(request_to_stop, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="butfor-demo-") as scratch:
            _run(Path(scratch), data_dir, port, then_exit, webhook)
    except ButforError as error:
        fail(str(error))


def _run(
    scratch: Path, data_dir: Path | None, port: int | None, then_exit: bool, webhook: str | None
) -> None:
    from butfor.cli.views.demo import (
        findings_view,
        guardrail_view,
        next_steps_view,
        regression_test_view,
        serving_view,
        stopped_view,
    )
    from butfor.demo.day import run_day
    from butfor.demo.evaluation import FAULTY, FIXED
    from butfor.demo.instrumented.guarded import AGENT, RELEASE
    from butfor.demo.instrumented.tickets import POISONED, REFUNDED_TWICE, STOPPED
    from butfor.demo.instrumented.tracing import FIRST_RELEASE
    from butfor.demo.operations import stop_sending
    from butfor.demo.pages import fill_pages
    from butfor.demo.server import launch

    with launch(scratch, data_dir or scratch / "data", port) as server, ExitStack() as at_the_end:
        client, is_looked_at = server.client, bool(data_dir) or not then_exit
        if data_dir:
            at_the_end.callback(stop_sending, client, has_own_webhook=bool(webhook))
        show("Starting Butfor, a payments service and a queue worker. Only the model is scripted.")
        parcels = run_day(scratch, server, show, webhook, with_parcels=is_looked_at)
        runs, blocked = list(client.runs()), list(client.runs("write.outcome = blocked"))
        show(findings_view(runs, blocked, _EXAMPLES, REFUNDED_TWICE))
        trace_id, explanation = explain_match(client, REFUNDED_TWICE, [])
        explanation["actions"], explanation["writes"] = [], []  # so that the rest fits on one screen
        print_explanation(client, trace_id, explanation)
        if is_looked_at:
            show("", "Filling the other pages: more traffic, scores, replays, experiments and a drill...")
            fill_pages(scratch, server, runs, parcels)
        if then_exit:
            if webhook:
                server.wait_until_told()
            show(*stopped_view(data_dir, client.url))
            return
        with suppress(KeyboardInterrupt):
            show(
                *next_steps_view(client.url, REFUNDED_TWICE),
                *regression_test_view(client.url, POISONED, FAULTY, FIXED),
                *guardrail_view(client.url, STOPPED, AGENT, FIRST_RELEASE, RELEASE),
                *serving_view(client.url, kept=data_dir is not None),
            )
            server.serve()
