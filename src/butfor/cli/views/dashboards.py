from collections.abc import Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, clipped, indented, joined, section, text
from butfor.cli.views.metrics import amount, trend
from butfor.cli.views.units import count
from butfor.client.dashboards import Chart, Dashboard, Drawing, Drawings, SavedFilter


def _audience(saved: Dashboard | SavedFilter) -> str:
    return "built in" if not saved["saved_at"] else "shared" if saved["shared"] else "private"


def filter_list(filters: Sequence[SavedFilter]) -> Listing:
    return Listing(
        ("~Name", "Seen", "~Filter"),
        ((text(one["name"], "bold"), _audience(one), one["filter"]) for one in filters),
    )


def dashboard_list(dashboards: Sequence[Dashboard]) -> Listing:
    return Listing(
        ("~Name", ">Charts", "Seen", "Id"),
        (
            (text(one["name"], "bold"), str(len(one["charts"])), _audience(one), text(one["id"], "dim"))
            for one in dashboards
        ),
    )


def _measures(chart: Chart) -> str:
    return " ".join((", ".join(chart["metrics"]), *(f"p{level:g}" for level in chart["percentiles"])))


def chart_list(dashboard: Dashboard) -> Group:
    charts = dashboard["charts"]
    rows = (
        (str(number), one["title"], _measures(one), one["split"] or "", one["style"] or "", one["filter"])
        for number, one in enumerate(charts, 1)
    )
    return Group(
        joined(text(dashboard["name"], "bold"), _audience(dashboard), count(len(charts), "chart")),
        *([Listing((">Chart", "~Title", "~Metrics", "Split", "Style", "~Filter"), rows)] if charts else []),
    )


def _title(chart: Chart) -> str:
    levels = chart["percentiles"]
    return f"{chart['title']} p{levels[0]:g}" if len(levels) == 1 else chart["title"]


def _number(drawing: Drawing) -> Text:
    chart, unit, before = drawing["chart"], drawing["unit"], drawing["previous_total"]
    earlier = text(f"{amount(before, unit)} in the period before", "dim") if before is not None else None
    return joined(_title(chart), text(amount(drawing["total"], unit), "bold"), earlier, separator="  ")


def _chart(drawing: Drawing) -> RenderableType:
    chart = drawing["chart"]
    if drawing["problem"]:
        return joined(chart["title"], text(drawing["problem"], "yellow"))
    if chart["style"] == "number":
        return _number(drawing)
    rows = (
        (
            clipped(one["label"], limit=40),
            amount(one["total"], drawing["unit"]),
            text(trend(one["values"]), "cyan"),
        )
        for one in drawing["series"]
    )
    title = _title(chart) + (f" by {chart['split'].replace('_', ' ')}" if chart["split"] else "")
    notes = (indented(text(note, "dim")) for note in drawing["notes"])
    return Group(Listing((f"~{title}", ">Overall", "~Over time"), rows), *notes)


def drawn(drawings: Drawings) -> Group:
    shown = [one for one in drawings["items"] if one["has_data"] or one["problem"]]
    empty = dict.fromkeys(one["chart"]["title"] for one in drawings["items"] if one not in shown)
    blocks: list[RenderableType] = []
    for heading, members in groupby(shown, lambda one: one["chart"]["section"]):
        charts = list(map(_chart, members))
        blocks += [section(heading, *charts)] if heading else charts
    if releases := drawings["releases"]:
        blocks += "", text("Releases: " + ", ".join(f"{one['service']} {one['release']}" for one in releases))
    if empty:
        blocks += "", text(f"Nothing in this period: {', '.join(empty)}.", "dim")
    return Group(*blocks)
