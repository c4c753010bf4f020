"""Datasets, their cases and their changes, for a terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, body, bullet, clipped, labelled, literal, section, text
from butfor.cli.views.units import count, local_minute
from butfor.client.dataset_replies import (
    ChatExportReport,
    Dataset,
    DatasetCase,
    DatasetChange,
    DatasetVersion,
    ImportPreview,
)

if TYPE_CHECKING:
    from butfor.datasets import Minimized

_MOST_DROPS_LISTED = 30
_EVIDENCE = {"content_expired": " (its content has expired)", "expired": " (no longer stored)"}
_ENDINGS = {
    "out_of_runs": "The runs are used up, so more could go. Raise --max-runs, or minimize it again.",
    "interrupted": "Interrupted. What was dropped until then stays dropped.",
    "not_confirmed": "The smaller case did not fail when run again, so it stays as it was. Raise --repeats.",
}


def _brief(value: Any, limit: int = 60) -> Text:
    return clipped("" if value is None else value if isinstance(value, str) else literal(value), limit=limit)


def _counts(change: Any, *names: str) -> str:
    return ", ".join(f"{change[name]:,} {name}" for name in names if change[name])


def dataset_table(found: list[Dataset]) -> RenderableType:
    rows = (
        (
            one["name"],
            str(one["version"]),
            f"{one['cases']:,}",
            local_minute(one["changed_at"]),
            one["description"],
        )
        for one in found
    )
    return Listing(["Name", ">Version", ">Cases", "Changed", "~Description"], rows)


def case_table(found: Sequence[DatasetCase]) -> RenderableType:
    rows = (
        (
            *(one["id"], _brief(one["input"]), _brief(one["expected"])),
            *(str(len(one["criteria"]) or ""), str(one["recorded_steps"] or "")),
        )
        for one in found
    )
    return Listing(["Id", "~Input", "~Expected", ">Criteria", ">Steps"], rows)


def version_table(found: list[DatasetVersion]) -> RenderableType:
    rows = (
        (
            *(str(one["version"]), local_minute(one["created_at"]), one["actor_name"]),
            *(one["action"].replace("_", " "), _counts(one, "added", "edited", "removed")),
            *(f"{one['cases']:,}", one["note"]),
        )
        for one in found
    )
    return Listing([">Version", "When", "~Who", "What", "Changes", ">Cases", "~Note"], rows)


def case_view(case: DatasetCase) -> RenderableType:
    source, steps = case["source_trace_id"], case["recorded_steps"]
    facts = [
        ("From the run", source and source + _EVIDENCE.get(case["evidence"] or "", "")),
        ("Recording", None if steps is None else count(steps, "step")),
        *((name, _brief(value, 200)) for name, value in case["metadata"].items()),
    ]
    return Group(
        text(case["id"], "bold"),
        labelled(facts),
        section("Input", body(case["input"])),
        section("Expected", *([] if case["expected"] is None else [body(case["expected"])])),
        section("Criteria", *map(bullet, case["criteria_in_words"])),
    )


def change_line(change: DatasetChange, *, foreseen: bool = False) -> Text:
    reference, cases = f"{change['name']}@{change['version']}", count(change["cases"], "case")
    counts = _counts(change, "added", "edited", "removed", "unchanged")
    erased = f" Left out {count(change['erased'], 'case')} of erased people." if change["erased"] else ""
    if not (change["added"] or change["edited"] or change["removed"]):
        return text(f"Nothing {'would change' if foreseen else 'changed'}. {reference} has {cases}.{erased}")
    new = ", a new dataset," if change["created"] else ""
    line = f"{reference}{new} {'would have' if foreseen else 'has'} {cases}: {counts}.{erased}"
    masked = f" Secrets or personal data were masked in {count(change['masked'], 'case')}."
    return text(line + masked if change["masked"] else line)


def change_view(change: DatasetChange) -> RenderableType:
    parts: dict[str, list[str]] = {}
    for column in change["columns"]:
        parts.setdefault(str(column["part"]), []).append(column["name"])
    return Group(
        change_line(change), labelled((part, _brief(", ".join(own), 200)) for part, own in parts.items())
    )


def preview_view(preview: ImportPreview, change: DatasetChange) -> RenderableType:
    columns = labelled((column["name"], column["part"]) for column in preview["columns"])
    return Group(
        change_line(change, foreseen=True),
        section("Columns", columns),
        section("First cases", case_table(preview["first_cases"])),
    )


def skipped_view(report: ChatExportReport) -> RenderableType:
    lines = [text(f"Exported {count(report['exported'], 'conversation')}.")]
    for group in report["skipped"]:
        more = ", …" if group["count"] > 5 else ""
        ids = ", ".join(group["case_ids"][:5]) + more
        lines.append(text(f"Skipped {group['count']:,} ({ids}): {group['reason']}", "yellow"))
    return Group(*lines)


def minimized_view(report: "Minimized") -> RenderableType:
    kinds = Counter(piece.kind for piece in report.dropped)
    places = Counter((piece.kind, piece.where) for piece in report.dropped)
    listed = [
        (kind, where if times == 1 else f"{where} ({times})") for (kind, where), times in places.items()
    ]
    more = [text(f"and {len(listed) - _MOST_DROPS_LISTED} more")] if len(listed) > _MOST_DROPS_LISTED else []
    sizes = f"From {report.size_before:,} to {report.size_after:,} bytes, in {count(report.runs, 'run')}."
    confirmed = f" It fails {report.failures} of {report.repeats} when run again." if report.failures else ""
    notes = [_ENDINGS[report.ending]] if report.ending in _ENDINGS else []
    if report.held_back:
        held = f"Kept {count(report.held_back, 'field')} that a fix may need."
        notes.append(f"{held} With --fixed-entry, those that it does not need go too.")
    title = "Dropped " + ", ".join(count(number, kind) for kind, number in kinds.items())
    return Group(
        text(sizes + confirmed),
        section("Fails", *map(bullet, report.failing)),
        section(title, labelled(listed[:_MOST_DROPS_LISTED]), *more) if listed else Group(),
        *(part for note in notes for part in ("", text(note, "yellow"))),
    )
