from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import clipped, indented, joined, labelled, text
from butfor.cli.views.units import age, count
from butfor.client.feedback import FeedbackItem, FeedbackSummary

_STYLES = {"good": "green", "bad": "bold red"}


def feedback_list(items: Sequence[FeedbackItem]) -> Group:
    return Group(*map(_entry, items))


def _what(item: FeedbackItem) -> Text:
    if not (sentiment := item["sentiment"]):
        return text(item["kind"], "bold")
    value = "" if item["rating"] in (0, 1) else f" ({item['rating']:g})"
    return text(f"rated {sentiment}{value}", _STYLES.get(sentiment, "bold"))


def _entry(item: FeedbackItem) -> Group:
    target = {"span": f"span {item['span_id']}", "session": f"session {item['session_id']}"}
    heading = joined(
        _what(item), item["workflow"], text(item["trace_id"], "cyan"), target.get(item["target"])
    )
    facts = joined(age(item["given_at"]), item["user_id"], item["source"], f"id {item['id']}")
    facts.stylize("dim")
    said = [clipped(item["text"], limit=300)] if item["text"] else []
    return Group(heading, indented(Group(*said, facts)))


def feedback_summary(summary: FeedbackSummary) -> RenderableType:
    ratings = ", ".join(f"{number:,} {name}" for name, number in summary["ratings"].items())
    mean = summary["mean_rating"]
    others = ((kind, number) for kind, number in summary["kinds"].items() if kind != "rating")
    waiting = [("Waiting", f"{count(summary['waiting'], 'item')} whose run has not arrived")]
    return labelled(
        [
            ("Runs", f"{summary['runs']:,}"),
            ("Ratings", "none" if mean is None else f"{ratings}; mean {mean:.2f}"),
            *((kind.capitalize(), f"{number:,}") for kind, number in others),
            *(waiting if summary["waiting"] else []),
        ]
    )
