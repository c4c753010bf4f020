from collections.abc import Sequence

from rich.console import Group
from rich.text import Text

from butfor.cli.views.layout import Listing, clipped, joined, status, text
from butfor.cli.views.units import age, count, dollars, duration, local_time
from butfor.client.replies import Run, RunContext

_ROOM_FOR_INPUT = 100


def run_table(runs: Sequence[Run], width: int) -> Listing:
    """The id is always whole, for pasting into the next command. A narrow terminal gets fewer columns."""
    headings = ["Run", ">Started", "Status", "~Workflow", ">Cost", ">Time", "~Input"]
    shown = None if width >= _ROOM_FOR_INPUT else -1
    return Listing(headings[:shown], (_row(run)[:shown] for run in runs))


def run_heading(run: RunContext) -> Group:
    usage = run["usage"]
    tokens = usage["input_tokens"] + usage["output_tokens"]
    facts = joined(
        local_time(run["started_at"]),
        duration(run["duration_ms"]),
        count(tokens, "token") if tokens else None,
        dollars(usage["cost"]),
        run["release"] and f"release {run['release']}",
    )
    facts.stylize("dim")
    keys = (f"{name} {value}" for name, value in run["keys"].items())
    return Group(joined(text(run["workflow"], "bold"), *keys, text(run["trace_id"], "cyan")), facts)


def outcome(run: RunContext) -> Text:
    marked = run["review"] and text(run["review"], "green" if run["review"] == "good" else "bold red")
    return joined(status(run["status"]), marked, separator=", ")


def _verdict(run: Run) -> Text:
    if cause := run["cause"]:
        return text(cause["category"].replace("_", " "), "bold red")
    if not run["review"] and run["status"] == "ok" and (run["failed_evaluators"] or run["feedback"] == "bad"):
        return text("failed evaluation" if run["failed_evaluators"] else "bad feedback", "yellow")
    return joined(outcome(run), text(f"({run['errors']})", "red") if run["errors"] else None, separator=" ")


def _row(run: Run) -> list[Text | str]:
    return [
        text(run["trace_id"], "cyan"),
        age(run["started_at"]),
        _verdict(run),
        clipped(run["workflow"], limit=40),
        dollars(run["usage"]["cost"]),
        duration(run["duration_ms"]),
        clipped(run["input_preview"] or "", "dim"),
    ]
