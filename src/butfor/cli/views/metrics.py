from collections.abc import Iterable, Sequence
from datetime import datetime
from math import ceil

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, clipped, text
from butfor.cli.views.units import dollars, duration, local_time
from butfor.client.metrics import Answer, Metric, Series, Unit

_BARS = "▁▂▃▄▅▆▇█"
_TREND_CELLS = 50
_NOTHING = "-"
_MOST_RELEASES = 5


def catalogue_table(metrics: Iterable[Metric]) -> Listing:
    rows = ([metric["name"], metric["group"], metric["description"]] for metric in metrics)
    return Listing(["Metric", "Group", "~What it is"], rows)


def metric_report(answers: Sequence[Answer], by_bucket: bool) -> Group:
    first = answers[0]
    lines = [(answer, series) for answer in answers for series in answer["series"]]
    since, until = local_time(first["buckets"][0]["since"]), local_time(first["buckets"][-1]["until"])
    blocks: list[RenderableType] = [text(f"{since} to {until}", "dim")]
    if not lines:
        blocks.append("Nothing to count in this range. --since widens it.")
    else:
        blocks.append(_by_bucket(lines, len(answers) > 1) if by_bucket else _by_series(lines))
    blocks += [
        text(
            f"Release {mark['release']} of {mark['service']} began {local_time(mark['first_seen_at'])}.",
            "dim",
        )
        for mark in first["releases"][-_MOST_RELEASES:]
    ]
    if earlier := first["releases"][:-_MOST_RELEASES]:
        blocks.append(text(f"{len(earlier)} more began before those. --json has all.", "dim"))
    return Group(*blocks)


def _by_series(lines: Sequence[tuple[Answer, Series]]) -> Listing:
    splits = " or ".join(dict.fromkeys(answer["split"] for answer, _ in lines if answer["split"]))
    rows: list[list[Text | str]] = [
        [
            answer["title"],
            *([clipped(series["label"] if answer["split"] else "", limit=50)] if splits else []),
            text(amount(series["total"], answer["unit"]), "bold"),
            text(trend(series["values"]), "cyan"),
        ]
        for answer, series in lines
    ]
    split_heading = [f"~{splits.replace('_', ' ').capitalize()}"] if splits else []
    return Listing(["Metric", *split_heading, ">Overall", "~Peaks over time"], rows)


def _by_bucket(lines: Sequence[tuple[Answer, Series]], names_metrics: bool) -> Listing:
    def heading(answer: Answer, series: Series) -> str:
        is_ambiguous = names_metrics and answer["split"]
        return f">{answer['title']}: {series['label']}" if is_ambiguous else f">{series['label']}"

    rows = [
        [
            f"{datetime.fromisoformat(period['since']).astimezone():%Y-%m-%d %H:%M:%S}",
            *(amount(series["values"][place], answer["unit"]) for answer, series in lines),
        ]
        for place, period in enumerate(lines[0][0]["buckets"])
    ]
    totals = [text(amount(series["total"], answer["unit"]), "bold") for answer, series in lines]
    return Listing(["From", *(heading(*line) for line in lines)], [*rows, [text("Overall", "bold"), *totals]])


def amount(value: float | None, unit: Unit) -> str:
    if value is None:
        return _NOTHING
    match unit:
        case "ratio":
            return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"
        case "milliseconds":
            return duration(value)
        case "usd":
            return dollars(value)
        case "number":
            return f"{value:,.4g}"
        case _:
            return f"{value:,.0f}"


def trend(values: Sequence[float | None]) -> str:
    """Where several buckets share a cell, it shows the highest."""
    step = ceil(len(values) / _TREND_CELLS)
    peaks = [max(value or 0 for value in values[at : at + step]) for at in range(0, len(values), step)]
    highest = max(peaks)
    return "".join(_BARS[ceil(peak / highest * len(_BARS)) - 1] if peak > 0 else "·" for peak in peaks)
