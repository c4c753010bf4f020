from collections import Counter

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, bullet, clipped, final_state, joined, section, text
from butfor.cli.views.units import age, count
from butfor.client.blast_radius import AffectedRun, AffectedWrite, BlastRadius, Rewrite

_INFLUENCES = {"followed": "only followed", "unknown": "not recorded"}


def blast_radius_view(radius: BlastRadius) -> Group:
    runs, tenant = radius["runs"], radius["source"]["tenant"]
    writes = [(run, write) for run in runs for write in run["writes"]]
    idle = [run for run in runs if not run["writes"]]
    title = joined(text(f"Blast radius of {radius['description']}", "bold"), tenant and f"tenant {tenant}")
    blocks: list[RenderableType] = [title, text(_totals(radius))]
    if radius["next_cursor"]:
        left = count(radius["runs_left"], "more run")
        blocks.append(text(f"Not examined yet: {left}. --output lists all, and --limit more.", "yellow"))
    blocks += (text(f"Incomplete: {reason}", "yellow") for reason in radius["incomplete"])
    blocks.append(section("Rewritten into", *map(_rewrite, radius["rewrites"])))
    if writes:
        headings = ["Run", ">When", "~About", "~Write", "Final state", "~Value from the source"]
        blocks.append(section("Writes that followed", Listing(headings, (_row(*pair) for pair in writes))))
    if idle:
        rows = ([text(run["trace_id"], "cyan"), text(age(run["used_at"])), _about(run)] for run in idle)
        blocks.append(section("Runs with no write of their own", Listing(["Run", ">When", "~About"], rows)))
    return Group(*blocks, section("Notes", *map(bullet, radius["notes"])))


def _totals(radius: BlastRadius) -> str:
    runs = radius["runs"]
    if not runs:
        return "No run used it. Names and versions must match exactly."
    writes = [write for run in runs for write in run["writes"]]
    said = f"{count(len(runs), 'run')} used it, and {count(len(writes), 'write')} followed"
    if states := Counter(write["final_state"] for write in writes):
        said += ": " + ", ".join(f"{number:,} {state}" for state, number in states.most_common())
    if carrying := sum(write["influence"] == "carried" for write in writes):
        said += f". {carrying:,} carried a value from it"
    if stopped := sum(run["stopped_writes"] for run in runs):
        said += f". {stopped:,} more had no effect"
    return f"{said}."


def _rewrite(rewrite: Rewrite) -> RenderableType:
    name = f"{rewrite['key']}, revision {rewrite['revision'] or 'unknown'}"
    held = ", ".join(rewrite["values"]) or "content not recorded"
    return bullet(joined(name, text(f"from {rewrite['taken_from']}", "dim"), clipped(held)))


def _about(run: AffectedRun) -> Text:
    return clipped(", ".join(run["keys"].values()) or run["user_id"] or run["workflow"], limit=40)


def _row(run: AffectedRun, write: AffectedWrite) -> list[Text | str]:
    return [
        text(write["trace_id"], "cyan"),
        age(write["at"]),
        _about(run),
        clipped(f"memory {write['name']}" if write["kind"] == "memory" else write["name"], limit=40),
        final_state(write["final_state"]),
        clipped(", ".join(write["carried"]), "bold red")
        or text(_INFLUENCES.get(write["influence"], ""), "dim"),
    ]
