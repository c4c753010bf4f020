"""The backends that a project forwards to."""

from shlex import quote

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Cell, Listing, copyable, indented, joined, labelled, section, text
from butfor.cli.views.units import age, count, duration
from butfor.client.forwarding import Backend, Backends

_STYLES = {"current": "green", "sending": "green", "failing": "bold red", "paused": "yellow"}
_CONTENT = {"stored": "as stored", "masked": "with personal data masked", "none": "none"}
_TRIAL = "This server runs on a trial restore, and sends nothing."


def _state(backend: Backend) -> Text:
    return text(backend["state"], _STYLES[backend["state"]])


def _backlog(backend: Backend) -> str:
    if not backend["backlog_spans"]:
        return "none"
    return (
        f"{count(backend['backlog_spans'], 'span')}, the oldest {duration(backend['lag_seconds'] * 1000)} old"
    )


def backend_view(backend: Backend) -> RenderableType:
    retry, lost_at, sent_at = backend["retry_at"], backend["lost_at"], backend["last_sent_at"]
    skipped = backend["oldest_skipped_at"]
    counts = [f"{backend[name]:,} {name}" for name in ("skipped", "refused", "trimmed") if backend[name]]
    bound = f"{count(backend['max_backlog_spans'], 'span')}, {backend['max_backlog_hours']:g} h"
    facts: list[tuple[str, Cell]] = [
        (
            "Failure",
            backend["failure"]
            and joined(text(backend["failure"], "red"), retry and f"next try {age(retry)}"),
        ),
        ("Backlog", joined(_backlog(backend), text(f"at most {bound}", "dim"))),
        ("Not yet judged", count(backend["undecided_spans"], "span") if backend["undecided_spans"] else None),
        ("Sent", joined(count(backend["sent"], "span"), sent_at and f"last {age(sent_at)}")),
        ("Lost", joined(text(", ".join(counts), "red"), lost_at and f"last {age(lost_at)}", backend["loss"])),
        (
            "To send them",
            skipped and copyable(f"butfor forwarding change {quote(backend['name'])} --since {skipped}"),
        ),
        ("Filter", backend["filter"]),
        ("Content", joined(_CONTENT[backend["content"]], None if backend["logs"] else "no log records")),
        ("Headers", ", ".join(backend["header_names"])),
    ]
    title = joined(
        text(backend["name"], "bold"), text(backend["url"], "cyan"), backend["protocol"], _state(backend)
    )
    return Group(title, indented(labelled(facts)))


def backends_view(found: Backends) -> Group:
    blocks = [block for backend in found["items"] for block in ("", backend_view(backend))]
    return Group(*([text(_TRIAL, "yellow"), *blocks] if found["is_trial"] else blocks[1:]))


def backlogs_view(found: Backends) -> Group:
    rows = [
        (
            one["name"],
            _state(one),
            _backlog(one),
            f"{one['skipped'] + one['refused']:,}",
            one["failure"] or "",
        )
        for one in found["items"]
    ]
    return section(
        "Forwarding", *([Listing(["Backend", "State", "Backlog", ">Lost", "~"], rows)] if rows else [])
    )
