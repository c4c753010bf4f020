"""Erasures, retention and holds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Group

from butfor.cli.views.layout import Listing, labelled, text
from butfor.cli.views.units import age, count, local_time

if TYPE_CHECKING:
    from butfor.client.erasures import Amounts, Erasure, ErasurePreview
    from butfor.client.retention import Hold, RetentionPreview, RetentionSetting, Tally

_UNKNOWN_USER = "No run has this user id. Check its spelling and the project."
_SHORT_ID = (
    "The user id is too short to be looked for in what belongs to others. "
    "Give it with --also to have it replaced there all the same."
)


def amounts(of: "Amounts") -> str:
    counted = (
        (of["traces"], "run"),
        (of["spans"], "span"),
        (of["logs"], "log record"),
        (of["observations"], "observation"),
        (of["files"], "file"),
    )
    return ", ".join(count(number, noun) for number, noun in counted if number) or "nothing"


def _kept(outcome: "ErasurePreview") -> list[tuple[str, str]]:
    rows = [
        (f"Kept by hold {kept['hold_id']}", f"{amounts(kept['amounts'])}: “{kept['reason']}”")
        for kept in outcome["kept"]
    ]
    return [*rows, ("Note", "" if outcome["searched_mentions"] else _SHORT_ID)]


def erasure_preview(preview: "ErasurePreview") -> Group:
    facts = labelled([("Would remove", amounts(preview["removed"])), *_kept(preview)])
    is_known = preview["kept"] or any(preview["removed"].values())
    return Group(facts) if is_known else Group(facts, text(_UNKNOWN_USER, "yellow"))


def _state(erasure: "Erasure") -> str:
    if erasure["status"] == "running":
        return f"running ({erasure['step']})"
    return "complete, but for what a hold keeps" if erasure["kept"] else "complete"


def erasure_record(erasure: "Erasure") -> Group:
    damaged, is_counted = erasure["unreadable_parts"], erasure["step"] in ("purging", "done")
    rows = [
        ("Erasure", erasure["id"]),
        ("Status", _state(erasure)),
        ("Waiting because", erasure["obstacle"]),
        ("Reference", erasure["reference"]),
        ("Covers", "one tenant only" if erasure["is_of_one_tenant"] else None),
        ("Requested", local_time(erasure["requested_at"])),
        ("Requested by", erasure["requested_by_name"]),
        ("Completed", erasure["completed_at"] and local_time(erasure["completed_at"])),
        ("Removed", amounts(erasure["removed"]) if is_counted else None),
        ("Masked in", count(erasure["masked"], "record") + " of others" if erasure["masked"] else None),
        ("From datasets", count(erasure["cases"], "case") if erasure["cases"] else None),
        *_kept(erasure),
        ("Not searched", f"{count(damaged, 'damaged part')}; see `butfor status`" if damaged else None),
    ]
    return Group(labelled(rows))


def erasure_list(erasures: Iterable["Erasure"]) -> Listing:
    rows = (
        (
            text(one["id"], "cyan"),
            _state(one),
            age(one["requested_at"]),
            amounts(one["removed"]),
            one["reference"] or "",
        )
        for one in erasures
    )
    return Listing(["Id", "Status", "Requested", "~Removed", "~Reference"], rows)


def _period(days: float | None) -> str:
    return "for good" if days is None else f"{days:g} day{'' if days == 1 else 's'}"


def _tally(tally: "Tally") -> str:
    parts = (
        tally["content"] and f"the content of {count(tally['content'], 'record')}",
        tally["traces"] and count(tally["traces"], "span"),
        tally["evidence"] and f"{count(tally['evidence'], 'record')} of evidence",
        tally["metrics"] and f"the figures of {count(tally['metrics'], 'run')}",
    )
    held = f" (holds keep {count(tally['held'], 'record')})" if tally["held"] else ""
    return (", ".join(str(part) for part in parts if part) or "nothing") + held


def retention_setting(setting: "RetentionSetting") -> Group:
    with_trace = setting["content_days"] is None and setting["traces_days"] is not None
    swept, swept_at, next_at = setting["last_sweep"], setting["last_sweep_at"], setting["next_sweep_at"]
    rows = [
        ("Content", "as long as its trace" if with_trace else _period(setting["content_days"])),
        ("Traces", _period(setting["traces_days"])),
        ("Evidence", _period(setting["evidence_days"])),
        ("Metrics", _period(setting["metrics_days"])),
        ("Last sweep", f"{age(swept_at)}, removed {_tally(swept)}" if swept and swept_at else None),
        ("Next sweep", next_at and (age(next_at) if age(next_at).startswith("in ") else "now")),
        ("Waiting because", setting["obstacle"]),
    ]
    return Group(labelled(rows))


def retention_preview(preview: "RetentionPreview") -> str:
    return f"This would remove {'at least ' * preview['is_partial']}{_tally(preview['expires'])} now."


def hold_list(holds: Iterable["Hold"]) -> Listing:
    rows = (
        (
            text(one["id"], "cyan"),
            f"{one['kind']} {one['target']}",
            f"{one['traces']:,}" if one["state"] == "active" else "released",
            age(one["placed_at"]),
            one["placed_by_name"],
            one["reason"],
        )
        for one in holds
    )
    return Listing(["Id", "~On", ">Runs", "Placed", "~By", "~Reason"], rows)
