import shlex
import shutil
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from rich.console import Group, RenderableType

from butfor.cli.views.layout import copyable, indented, joined, labelled, text
from butfor.cli.views.units import count
from butfor.client.api import DEFAULT_URL
from butfor.client.replies import Run


def findings_view(
    runs: Sequence[Run], blocked: Sequence[Run], examples: Collection[str], order_id: str
) -> Group:
    def state(run: Run) -> str:
        return "blocked by a guardrail" if run["trace_id"] in stopped else ", ".join(run["final_states"])

    stopped = {run["trace_id"] for run in blocked}
    failed = {run["keys"]["order"]: (run, cause) for run in runs if (cause := run["cause"])}
    rows = (
        (order, joined(text(state(run) or "no refund", "yellow"), cause["headline"]))
        for order, (run, cause) in sorted(failed.items())
        if order in examples
    )
    return Group(
        "",
        f"Nobody has marked any of the {count(len(runs), 'run')} good or bad. "
        f"Butfor found that {count(len(failed), 'order')} went wrong. Among them:",
        indented(labelled(rows, style="cyan")),
        "",
        text(f"What happened to {order_id}:", "bold"),
        "",
    )


def next_steps_view(url: str, order_id: str) -> list[RenderableType]:
    server = _naming(url)
    commands = (f"explain {order_id}", "incidents", "alerts", "runs 'final_state = absent'")
    return [
        "",
        "The page above shows every stage and the database's rows. Or try these in another terminal:",
        *(copyable(f"  {_program()} {command}{server}") for command in commands),
    ]


def regression_test_view(url: str, order_id: str, faulty: str, fixed: str) -> list[RenderableType]:
    commands = (
        f"replay {order_id} --entry {faulty}{_naming(url)}",
        f"datasets make-case {order_id} --file cases.jsonl --entry {faulty} --yes{_naming(url)}",
        f"gate cases.jsonl --entry {faulty}",
        f"gate cases.jsonl --entry {fixed}",
    )
    return [
        "",
        f"To prove the cause of {order_id}, make it a test, and see a gate go red and then green:",
        *(copyable(f"  {_program()} {command}") for command in commands),
    ]


def guardrail_view(url: str, order_id: str, agent: str, before: str, after: str) -> list[RenderableType]:
    return [
        "",
        f"In release {after} a guardrail stopped the same trick, on {order_id}. "
        "See the release's safety case, and what changed in it:",
        copyable(f"  {url}/safety-case?agent={agent}&release={after}"),
        copyable(f"  {url}/agents/{agent}/comparison?from={before}&to={after}"),
    ]


def serving_view(url: str, *, kept: bool) -> list[RenderableType]:
    return ["", f"Serving at {url}. Ctrl-C stops it{'' if kept else ' and removes all that it holds'}."]


def stopped_view(data_dir: Path | None, url: str) -> list[RenderableType]:
    if data_dir is None:
        return ["", "To open that page, run `butfor demo` without --exit."]
    command = f"  {_program()} serve --data-dir {shlex.quote(str(data_dir))} --port {url.rpartition(':')[2]}"
    return ["", "To open that page, serve the demo's runs again:", copyable(command)]


def _naming(url: str) -> str:
    return "" if url == DEFAULT_URL else f" --url {url}"


def _program() -> str:
    """What to type, which is a path when the environment is not activated, as under `make demo`."""
    if shutil.which("butfor"):
        return "butfor"
    script = Path(sys.argv[0])
    return shlex.join([str(script)] if script.name == "butfor" else [sys.executable, "-m", "butfor"])
