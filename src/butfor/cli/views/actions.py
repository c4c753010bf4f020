"""An action, stage by stage, down to what the source of truth holds."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Cell, clipped, final_state, indented, joined, labelled, literal, text
from butfor.cli.views.units import count, local_time
from butfor.cli.views.vouching import mark
from butfor.client.explanations import Action, Attempt, Claim, Decision, Observed
from butfor.client.replies import SpanRef

_MOST_SHOWN = 5
_VALUE_LENGTH = 200


def action_view(action: Action) -> RenderableType:
    state = final_state(action["final_state"])
    spans = {stage["name"]: stage["spans"] for stage in action["stages"]}
    arguments = _arguments(action["arguments"], spans["normalize"])
    rows: list[tuple[str, Cell]] = [
        ("Proposed", _arguments(action["proposed"], spans["propose"])),
        ("Normalized" if spans["normalize"] else "Arguments", arguments),
        ("Withheld", ", ".join(action["withheld"])),
        ("Authorized", _lines([*map(_decision, action["decisions"])]) or text("no decision recorded", "dim")),
        ("Executed", _lines([*map(_attempt, action["attempts"])])),
        ("User told", _lines([*map(_claim, action["claims"])])),
        ("Expected", _expected(action)),
        ("Observed", _lines([*_observations(action["observations"])])),
        ("Differs", _lines([*_differences(action)])),
        ("Unchecked", ", ".join(action["unchecked_fields"])),
        ("Why", action["reason"]),
    ]
    return Group(joined(action["name"], state, text(action["id"], "dim")), indented(labelled(rows)))


def _lines(lines: Sequence[Text]) -> Group | None:
    return Group(*lines) if lines else None


def _span(ref: SpanRef | None) -> Text | None:
    return text(f"span {ref['span_id']}", "dim") if ref else None


def _arguments(value: Any, spans: list[SpanRef]) -> Text:
    shown = None if value is None else clipped(literal(value), limit=_VALUE_LENGTH)
    return joined(shown, _span(spans[-1] if spans else None))


def _decision(decision: Decision) -> Text:
    return joined(
        joined(decision["outcome"], decision["approver"], separator=" by "),
        mark(decision["verified_by"], decision["claimed_outcome"]),
        text(decision["refusal"], "yellow") if decision["refusal"] else None,
        *(f"{name} version {version}" for name, version in decision["versions"].items()),
        decision["reason"] and clipped(decision["reason"], limit=_VALUE_LENGTH),
        _span(decision["span"]),
    )


def _attempt(attempt: Attempt) -> Text:
    key, receipt = attempt["idempotency_key"], attempt["receipt"]
    return joined(
        attempt["transport"] or "only the intent was recorded",
        text(f"outcome {attempt['outcome']}", "" if attempt["outcome"] == "committed" else "yellow"),
        f"key {key}" if key else "no key",
        receipt and f"receipt {receipt}",
        _span(attempt["span"]),
    )


def _claim(claim: Claim) -> Text:
    words = claim["text"] and clipped(f"“{claim['text']}”", limit=_VALUE_LENGTH)
    return joined(claim["outcome"], words, _span(claim["span"]))


def _expected(action: Action) -> Text:
    expected, deadline = action["expected"], action["deadline_at"]
    return joined(
        count(expected["count"], "record") if expected["count"] else "no record",
        clipped(literal(expected["fields"]), limit=_VALUE_LENGTH) if expected["fields"] else None,
        expected["condition"] and clipped(expected["condition"], limit=_VALUE_LENGTH),
        deadline and f"by {local_time(deadline)}",
    )


def _observations(observations: list[Observed]) -> Iterator[Text]:
    """Polls that found the same thing share a line."""
    for _, run in groupby(
        observations, lambda o: (o["source"], o["state"], o["records"], o["error"], o["span"])
    ):
        alike = list(run)
        last = alike[-1]
        held = f"{'over ' if last['truncated'] else ''}{count(last['record_count'], 'record')}"
        yield joined(
            last["source"],
            "not read" if last["error"] else held,
            last["state"] if last["verified"] else text("the agent's own word", "yellow"),
            text(local_time(last["at"]), "dim"),
            text(count(len(alike), "time"), "dim") if len(alike) > 1 else None,
            _span(last["span"]),
        )
        if any(one["decisive"] for one in alike):
            shown = last["records"][:_MOST_SHOWN]
            yield from (clipped(f"  {literal(record)}", "dim", _VALUE_LENGTH) for record in shown)


def _differences(action: Action) -> Iterator[Text]:
    for wrong in action["differences"][:_MOST_SHOWN]:
        found, expected = (clipped(literal(value)) for value in (wrong["found"], wrong["expected"]))
        yield joined(wrong["path"], "is", found, "instead of", expected, separator=" ")
