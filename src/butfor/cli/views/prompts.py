"""Prompts, their versions, labels and differences, for a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, body, bullet, copyable, labelled, literal, section, text
from butfor.cli.views.units import local_minute
from butfor.client.prompt_replies import LabelChange, LabelMove, Prompt, PromptVersion, PromptVersionSummary
from butfor.redaction import redact_text
from butfor.templates.validation import message_place, tool_name

_CONTEXT_LINES = 3
_SIGNS = {"same": (" ", ""), "added": ("+", "green"), "removed": ("-", "red")}


def prompt_table(found: list[Prompt]) -> RenderableType:
    rows = (
        (
            one["name"] + " (archived)" * one["archived"],
            one["type"],
            str(one["latest_version"]),
            ", ".join(f"{label['label']}: {label['version']}" for label in one["labels"]),
            local_minute(one["changed_at"]),
            one["description"],
        )
        for one in found
    )
    return Listing(["Name", "Type", ">Latest", "~Labels", "Changed", "~Description"], rows)


def version_table(found: list[PromptVersionSummary]) -> RenderableType:
    rows = (
        (
            *(
                str(one["version"]),
                local_minute(one["created_at"]),
                one["actor_name"],
                ", ".join(one["labels"]),
            ),
            *(str(len(one["warnings"]) or ""), one["note"]),
        )
        for one in found
    )
    return Listing([">Version", "Saved", "~By", "~Labels", ">Warnings", "~Note"], rows)


def move_table(found: list[LabelMove]) -> RenderableType:
    rows = (
        (
            *(local_minute(one["moved_at"]), one["label"], one["action"]),
            *(str(one["from_version"] or ""), str(one["to_version"] or ""), one["actor_name"], one["note"]),
        )
        for one in found
    )
    return Listing(["When", "Label", "Action", ">From", ">To", "~By", "~Note"], rows)


def warning_lines(warnings: Iterable[Mapping[str, Any]]) -> list[RenderableType]:
    return [bullet(f"{one['kind'].capitalize()}, {one['place']}: {one['message']}") for one in warnings]


def version_view(one: PromptVersion) -> RenderableType:
    facts = {
        "Labels": ", ".join(one["labels"]),
        "Saved": f"{local_minute(one['created_at'])} by {one['actor_name']}",
        "Note": one["note"],
        "Digest": one["digest"],
        "Masked": "An erasure has taken a person's identifier out of it." * one["masked"],
        "Model": one["model"],
        "Parameters": ", ".join(f"{name}={literal(value)}" for name, value in one["parameters"].items()),
        "Tools": ", ".join(tool_name(tool) or "unnamed" for tool in one["tools"]),
        "Variables": ", ".join([*one["variables"], *one["placeholders"]]),
    }
    passages = [
        section(
            message_place(number, message).capitalize(),
            body(message.get("content", message.get("placeholder"))),
        )
        for number, message in enumerate(one["messages"] or (), 1)
    ]
    return Group(
        text(f"{one['name']}, version {one['version']}", "bold"),
        labelled(facts.items()),
        *(passages or [section("Text", body(one["text"]))]),
        section("Warnings", *warning_lines(one["warnings"])),
    )


def change_line(change: LabelChange) -> str:
    what, before, after = f"{change['name']}: {change['label']}", change["from_version"], change["to_version"]
    if not change["changed"]:
        return f"{what} is at version {after} already."
    if after is None:
        return f"{what} is removed. It was at version {before}."
    return f"{what} is now at version {after}." + (f" It was at version {before}." if before else "")


def _near_changes(lines: Sequence[Mapping[str, Any]]) -> Iterator[Text]:
    near = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
    shown = {at + step for at, line in enumerate(lines) if line["change"] != "same" for step in near}
    for at, line in enumerate(lines):
        if at in shown:
            sign, style = _SIGNS[line["change"]]
            yield copyable(f"{sign} {redact_text(line['text'])}", style)  # it may go into the log of a CI job
        elif at == 0 or at - 1 in shown:
            yield text("…", "dim")


def diff_blocks(diff: Mapping[str, Any]) -> Iterator[RenderableType]:
    for part in diff["sections"]:
        yield text(f"@@ {part['title']}: {part['change']}", "cyan")
        yield from _near_changes(part["lines"])
    for word in "added", "removed":
        if names := diff[f"{word}_variables"]:
            yield text(f"Variables {word}: {', '.join(names)}")
