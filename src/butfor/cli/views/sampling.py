"""The sampling policy, its preview, and why runs were kept."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Group
from rich.filesize import decimal

from butfor.cli.views.layout import Listing, bullet, labelled, section, text
from butfor.cli.views.units import age, count, local_time

if TYPE_CHECKING:
    from butfor.client.sampling import (
        DecidedRun,
        ReasonCount,
        RunSampling,
        SamplingBacklog,
        SamplingPreview,
        SamplingState,
    )

_UNITS = (("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1))


def _percent(share: float) -> str:
    return f"{share * 100:.6g}%"


def _period(seconds: float) -> str:
    unit, size = next((one for one in _UNITS if seconds >= one[1]), _UNITS[-1])
    return f"{seconds / size:.3g} {unit}{'' if seconds == size else 's'}"


def _reasons(title: str, counts: list["ReasonCount"]) -> Group:
    rows = ((one["reason"], f"{one['foremost']:,}", f"{one['runs']:,}", one["text"]) for one in counts)
    headings = ["Reason", ">Main reason", ">Any reason", "~Meaning"]
    return section(title, Listing(headings, rows)) if counts else Group()


def _backlog(backlog: "SamplingBacklog") -> list[tuple[str, str | None]]:
    late = f", the oldest for {_period(backlog['lag_seconds'])}" if backlog["due"] else ""
    return [
        (
            "Undecided",
            f"{count(backlog['in_grace'], 'run')} in the grace period, {backlog['due']:,} due{late}",
        ),
        ("Next sweep", backlog["next_sweep_at"] and local_time(backlog["next_sweep_at"])),
        ("Waiting for", backlog["waiting_for"]),
        ("Stopped because", backlog["obstacle"]),
    ]


def state_view(state: "SamplingState") -> Group:
    since = state["applies_from"]
    on = (
        f"on, for tasks that began to arrive after {local_time(since)}"
        if since
        else "on, for all stored runs"
    )
    dropped = f"{count(state['dropped_runs'], 'run')}, {decimal(state['dropped_bytes'])} before compression"
    rows = [
        ("Sampling", on if state["enabled"] else "off, so every run is kept"),
        (
            "Ordinary tasks",
            f"{_percent(state['rate'])} are kept{'' if state['enabled'] else ' once it is on'}",
        ),
        ("Good runs", f"{state['good_runs']:,} of each workflow, release and day"),
        ("Grace period", _period(state["grace_seconds"])),
        *(_backlog(state["backlog"]) if state["enabled"] else []),
        ("Kept", count(state["kept_runs"], "run") if state["kept_runs"] else None),
        ("Dropped", dropped if state["dropped_runs"] else None),
    ]
    rules = [(rule["name"], _percent(rule["rate"]), rule["filter"]) for rule in state["rules"]]
    return Group(
        labelled(rows),
        section("Rules", Listing(["Name", ">Keeps", "~Filter"], rules)) if rules else Group(),
        _reasons("Why runs were kept", state["reasons"]),
    )


def run_list(runs: Iterable["DecidedRun"]) -> Listing:
    rows = (
        (
            text(run["trace_id"], "cyan"),
            age(run["started_at"]),
            run["workflow"],
            ", ".join(one["reason"] for one in run["reasons"]) or "ordinary",
        )
        for run in runs
    )
    return Listing(["Run", "Started", "~Workflow", "~Why"], rows)


def preview_view(preview: "SamplingPreview") -> Group:
    notes = section("Notes", *map(bullet, preview["notes"]))
    if not preview["runs"]:
        return Group("There is no explained run to try the policy on.", notes)
    saved = f"{decimal(preview['dropped_bytes'])} of {decimal(preview['bytes'])} before compression"
    rows = [
        ("Would keep", f"{preview['kept_runs']:,} of {count(preview['runs'], 'run')}"),
        (
            "Would drop",
            f"{count(preview['dropped_runs'], 'run')} ({preview['dropped_runs'] / preview['runs']:.0%})",
        ),
        ("Would save", f"{saved} ({preview['dropped_bytes'] / preview['bytes']:.0%})"),
    ]
    one_of_each = {run["reasons"][0]["reason"]: run for run in preview["kept_examples"]}
    examples = run_list([*one_of_each.values(), *preview["dropped_examples"]])
    return Group(labelled(rows), _reasons("Why", preview["reasons"]), section("Examples", examples), notes)


def run_view(why: "RunSampling") -> Group:
    if due_at := why["due_at"]:
        return section("Sampling", text(f"{why['summary']} Its grace period ends at {local_time(due_at)}."))
    return section("Kept by sampling", *(bullet(one["text"]) for one in why["reasons"]))
