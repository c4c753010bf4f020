"""The result of `butfor guardrails try`."""

from collections import Counter

from rich.console import Group, RenderableType

from butfor.cli.views.layout import Listing, bullet, copyable, indented, joined, section, text
from butfor.cli.views.units import count
from butfor.client.guardrail_trials import GuardrailTrial, Known, TriedRun

_MOST_RUNS = 10
_WOULD = {"block": "blocked", "validate": "sent back", "filter": "filtered", "escalate": "escalated"}
_KNOWN: dict[Known, tuple[str, str]] = {
    "bad": ("Known bad", "In runs known to be bad"),
    "good": ("Known good", "In runs known to be good: likely false alarms"),
    "neither": ("Not known", "In other runs"),
}


def trial_view(trial: GuardrailTrial, url: str) -> RenderableType:
    about = trial["guardrail"]
    blocks: list[RenderableType] = [joined(text(about["name"], "bold"), about["version"], about["demands"])]
    if not trial["runs"]:
        return Group(*blocks, "No run matches.")
    blocks.append(
        joined(
            f"{count(trial['subjects'], 'subject')} in {count(trial['runs'], 'run')}",
            f"{trial['passed']:,} passed",
            *(text(f"{n:,} would be {_WOULD.get(one, one)}", "red") for one, n in trial["actions"].items()),
            text(f"{trial['unjudged']:,} could not be judged", "yellow") if trial["unjudged"] else None,
            f"it would have acted in {count(len(trial['incidents']), 'incident')}"
            if trial["incidents"]
            else None,
        )
    )
    if not trial["subjects"]:
        blocks.append(text("It applies to nothing in these runs, so this shows nothing about it.", "yellow"))
    rows = (
        [name, *(f"{number:,}" for number in trial["known"][known].values())]
        for known, (name, _) in _KNOWN.items()
    )
    blocks += ["", Listing(["Runs", ">All", ">Would act", ">Could not judge"], rows)]
    for known, (_, title) in _KNOWN.items():
        failed = [
            one for one in trial["items"] if one["result"]["failed"] and one["run"]["known_as"] == known
        ]
        blocks.append(section(title, *_failures(failed, url)))
    blocks.append(section("Could not judge", *_gaps(trial["items"], url)))
    if trial["next_cursor"]:
        blocks += ["", f"There are older runs. Go on with --cursor {trial['next_cursor']}"]
    if about["snippet"]:
        blocks += ["", text("To switch it on in shadow mode:", "bold"), "", copyable(about["snippet"], "")]
    return Group(*blocks)


def _link(url: str, trace_id: str, span_id: str) -> RenderableType:
    return indented(copyable(f"{url}/runs/{trace_id}" + (f"?span={span_id}" if span_id else "")))


def _failures(runs: list[TriedRun], url: str) -> list[RenderableType]:
    lines: list[RenderableType] = []
    for item in runs[:_MOST_RUNS]:
        first, more = item["result"]["findings"][0], item["result"]["failed"] - 1
        lines.append(
            bullet(joined(first["subject"], first["reason"], f"and {more:,} more" if more else None))
        )
        if because := item["run"]["because"]:
            lines.append(indented(text(because, "dim")))
        lines.append(_link(url, first["trace_id"], first["span_id"]))
    if len(runs) > _MOST_RUNS:
        lines.append(text(f"{count(len(runs) - _MOST_RUNS, 'more run')}; --json lists all.", "dim"))
    return lines


def _gaps(runs: list[TriedRun], url: str) -> list[RenderableType]:
    """Each reason once, with one of the places where it holds."""
    counts, places = Counter[str](), {}
    for item in runs:
        findings = (one for one in item["result"]["findings"] if one["outcome"] == "unjudged")
        here = {one["reason"]: (one["trace_id"], one["span_id"]) for one in findings}
        if gap := item["result"]["gap"]:
            here[gap] = item["run"]["trace_id"], ""
        counts.update(here.keys())
        places.update(here)
    return [
        line
        for reason, runs_with in counts.most_common(_MOST_RUNS)
        for line in (bullet(joined(count(runs_with, "run"), reason)), _link(url, *places[reason]))
    ]
