from collections.abc import Iterator, Sequence

from rich.console import Group
from rich.text import Text

from butfor.cli.views.layout import Listing, clipped, joined, status, text
from butfor.cli.views.units import age, count, dollars, duration, local_time
from butfor.client.replies import Overview, Run, RunContext, SampledOutRuns

_ROOM_FOR_INPUT = 100


def run_table(runs: Sequence[Run], width: int) -> Listing:
    """The id is always whole, for pasting into the next command. A narrow terminal gets fewer columns."""
    headings = ["Run", ">Started", "Status", "~Workflow", ">Cost", ">Time", "~Input"]
    shown = None if width >= _ROOM_FOR_INPUT else -1
    return Listing(headings[:shown], (_row(run)[:shown] for run in runs))


def sampled_out_table(found: SampledOutRuns, wanted: str) -> Group:
    total, runs = found["total"], found["runs"]
    newest = f" The newest {len(runs)}:" if total > len(runs) else ""
    rows: Iterator[list[Text | str]] = (
        [
            text(run["trace_id"], "cyan"),
            age(run["started_at"]),
            status(run["status"]),
            clipped(run["workflow"], limit=40),
            dollars(run["usage"]["cost"]),
            duration(run["duration_ms"]),
            age(run["sampled_out_at"]),
        ]
        for run in runs
    )
    return Group(
        text(
            f"Seen, sampled out: {count(total, 'run')} with {wanted!r}. Only figures are left.{newest}",
            "yellow",
        ),
        Listing(["Run", ">Started", "Status", "~Workflow", ">Cost", ">Time", ">Sampled out"], rows),
    )


def unlisted(overview: Overview) -> str:
    """Of the runs that match, those that no list can show."""
    fates = {"sampled out": overview["sampled_out"], "expired": overview["expired"]}
    gone = " and ".join(f"{number:,} {fate}" for fate, number in fates.items() if number)
    return f"Of {count(overview['runs'], 'matching run')}, not listed: {gone}." if gone else ""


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
