import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Group, RenderableType

from butfor.cli.views.layout import copyable, indented, labelled, text
from butfor.cli.views.units import count
from butfor.client.api import DEFAULT_URL
from butfor.client.replies import Stats
from butfor.demo.shop import Discrepancy


def books_view(stored: Stats, discrepancies: Sequence[Discrepancy], order_id: str) -> Group:
    return Group(
        f"Sent {count(stored['traces'], 'run')} ({count(stored['spans'], 'span')}) over OTLP. "
        "Nobody has marked any good or bad.",
        "",
        "The shop's books, which Butfor cannot see, do not add up for these orders:",
        indented(labelled(((one.order_id, one.description) for one in discrepancies), style="yellow")),
        "",
        text(f"$ butfor explain {order_id}", "bold"),
        "",
    )


def next_steps_view(url: str, others: Sequence[Discrepancy], *, kept: bool) -> list[RenderableType]:
    server = "" if url == DEFAULT_URL else f" --url {url}"
    return [
        "",
        "Open that page, or try these in another terminal:",
        *(copyable(f"  {_program()} explain {one.order_id}{server}") for one in others),
        copyable(f"  {_program()} runs 'release = 2.4.0'{server}"),
        "",
        f"Serving at {url}. Ctrl-C stops it{'' if kept else ' and removes all that it holds'}.",
    ]


def stopped_view(data_dir: Path | None, url: str) -> list[RenderableType]:
    if data_dir is None:
        return ["", "To open that page, run `butfor demo` without --exit."]
    command = f"  {_program()} serve --data-dir {shlex.quote(str(data_dir))} --port {url.rpartition(':')[2]}"
    return ["", "To open that page, serve the demo's runs again:", copyable(command)]


def _program() -> str:
    """What to type, which is a path when the environment is not activated, as under `make demo`."""
    if shutil.which("butfor"):
        return "butfor"
    script = Path(sys.argv[0])
    return shlex.join([str(script)] if script.name == "butfor" else [sys.executable, "-m", "butfor"])
