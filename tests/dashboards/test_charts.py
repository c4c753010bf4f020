import pytest

from butfor.server.dashboards.built_in import OVERVIEW
from butfor.server.dashboards.charts import as_viewed, check_shape, line_label, questions
from butfor.server.dashboards.erasing import masked_filter
from butfor.server.dashboards.model import Chart, View
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.privacy.masking import Mask

LATENCY = ("run_latency",)


@pytest.mark.parametrize(
    ("chart", "page_split", "drawn"),
    [
        (Chart(LATENCY), None, (None, "lines", (50, 95, 99))),
        (Chart(LATENCY), "release", ("release", "lines", (95,))),
        (Chart(LATENCY, percentiles=(50, 99)), "user", ("user", "lines", (50,))),
        (Chart(LATENCY, style="number"), "user", (None, "number", (95,))),
        (Chart(("run_latency", "tool_latency")), "user", (None, "lines", (95,))),
        (Chart(("cost",), split="model"), None, ("model", "bars", ())),
        (Chart(("cost",), split="model"), "tenant", ("tenant", "bars", ())),
        (Chart(("runs",), style="bars"), "model", ("model", "lines", ())),
        (Chart(("runs", "errors")), "model", (None, "lines", ())),
        (Chart(("input_tokens", "output_tokens"), style="bars"), "model", ("model", "bars", ())),
        (Chart(("final_states",), split="final_state"), "release", ("final_state", "bars", ())),
        (Chart(("mean_score",), split="evaluator"), "release", ("evaluator", "lines", ())),
        (Chart(("mean_score",), evaluator="tone"), "release", ("release", "lines", ())),
    ],
)
def test_a_chart_follows_the_page_where_that_keeps_its_meaning(chart, page_split, drawn):
    viewed = as_viewed(chart, View(split=page_split))
    assert (viewed.split, viewed.style, viewed.percentiles) == drawn
    check_shape(viewed)


def test_both_filters_hold_and_each_line_is_named():
    viewed = as_viewed(Chart(LATENCY, filter="user = a or user = b"), view := View("status = ok"))
    assert viewed.filter == "(status = ok) and (user = a or user = b)"
    assert [line_label(viewed, one) for one in questions(viewed, view)] == ["p50", "p95", "p99"]


@pytest.mark.parametrize(
    ("chart", "cause"),
    [
        (Chart(("runs", "cost")), "same unit"),
        (Chart(("runs", "runs")), "once"),
        (Chart(("runs",), percentiles=(95,)), "Only a latency"),
        (Chart(("runs", "errors"), split="user"), "one metric"),
        (Chart(LATENCY, percentiles=(50, 95), style="number"), "one percentile"),
        (Chart(("runs",), split="user", style="number"), "no split"),
        (Chart(("error_rate",), style="bars"), "adds up"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(chart, cause):
    with pytest.raises(BadQuestionError, match=cause):
        check_shape(chart)


def test_the_built_in_charts_are_well_formed():
    for chart in OVERVIEW.charts:
        check_shape(chart)
        parse_filter(chart.filter)


@pytest.mark.parametrize(
    ("identifier", "text", "left"),
    [
        ("u-17", "user=u-17 and cost > 1", 'user="[erased]" and cost > 1'),
        ("u-17", "user in (u-170, U-17)", 'user in (u-170, "[erased]")'),
        ("o'neil@b.example", r"user = 'o\'neil@b.example'", 'user = "[erased]"'),
        ("Ada King", 'text ~ "for Ada King today"', 'text ~ "for [erased] today"'),
    ],
)
def test_a_filter_loses_an_erased_identifier_and_still_parses(identifier, text, left):
    assert masked_filter(text, Mask([identifier]).text) == left
    parse_filter(left)
