import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from support.traffic import MINUTE, NOON, Desk, Run

from butfor.server.access.errors import ForbiddenError
from butfor.server.investigation.errors import BadQuestionError, FilterError
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.metrics import Question
from butfor.server.model.signals import Signals
from butfor.server.store import signals
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.traffic import scans
from butfor.server.traffic.buckets import buckets_of
from butfor.server.traffic.catalogue import METRICS

ODD = 'o"dd \\ or'


def said(outcomes=(), values=(), ratings=(), kinds=()):
    return Signals(dict(outcomes), values=list(values), ratings=list(ratings), kinds=set(kinds))


@pytest.fixture(scope="module")
def day(stores):
    """Each run has a minute of its own, so a bucket tells which runs are behind a series."""
    desk = Desk(stores)
    paying = Run(3, "billing", "2", 4000, tenant="beta", user="cy").tool("refund")
    runs = [
        Run(0, ms=1000, tenant="acme", user="ann", prompt="1")
        .chat("big", (900, 100), 400, cached=500, first_ms=40)
        .tool("lookup", 20)
        .chat("small", (1500, 500), 200, first_ms=20, prompt="2"),
        Run(1, ms=2000, error="broke", tenant="acme", user="bob")
        .tool("lookup", 30, error="timeout")
        .tool("lookup", 40)
        .tool("search", 50, error="down")
        .chat("small", None, 100, error="overloaded"),
        Run(2, ODD, ms=3000, user="ann").chat("homemade", (10, 10), 300).guardrail("pii", "fail"),
        paying.action("pay", "allow", "rejected", "committed", parent=paying.spans[-1]).chat(
            "big", (2000, 0), 500
        ),
        Run(4, "billing", "2", 5000, tenant="beta")
        .action("close", "deny")
        .action("pay", "escalate")
        .action("mail", "allow", "committed")
        .guardrail("pii", "pass"),
        Run(-60, release="1"),
    ]
    desk.record(*runs)
    desk.explain_all()
    judged = [
        said({"tone": "pass", "my facts": "fail"}, [("tone", 1.0)], [1.0, 0.0], ["rating", "comment"]),
        said({"tone": "fail"}, [("tone", 0.0), ("tone", 0.5)], [0.0], ["rating"]),
        said({"tone": "pass", "my facts": "unscored"}, kinds=["retry"]),
        said({"tone": "scored"}, [("tone", 0.25)], [0.5], ["rating"]),
    ]
    rows = (
        (desk.scope.project, 1, run.trace_id, *stores.signals._row(desk.scope, one, False))
        for run, one in zip(runs, judged, strict=False)
    )
    stores.engine.insert("signals", signals._COLUMNS, "\n".join(map(json.dumps, rows)).encode())
    desk.runs = runs
    return desk


def totals(answer):
    return {series.label: pytest.approx(series.total) for series in answer.series}


TOTALS = {
    "runs": 5,
    "spans": 28,
    "model_calls": 5,
    "tool_calls": 7,
    "errors": 1,
    "error_rate": 0.2,
    "span_errors": 4,
    "model_errors": 1,
    "model_error_rate": 0.2,
    "run_latency": 3000,
    "model_latency": 300,
    "tool_latency": 20,
    "time_to_first_token": 30,
    "tokens": 5020,
    "input_tokens": 4410,
    "cached_input_tokens": 500,
    "output_tokens": 610,
    "cost": 2.7,
    "cost_per_run": 1.35,
    "tool_failures": 3,
    "tool_failure_rate": 3 / 7,
    "tool_retries": 2,
    "denials": 1,
    "escalations": 1,
    "guardrail_hits": 1,
    "final_states": 2,
    "scores": 6,
    "pass_rate": 0.5,
    "mean_score": 0.5,
    "ratings": 4,
    "bad_rating_rate": 0.5,
    "mean_rating": 0.375,
    "feedback": 5,
}


def test_each_metric_has_its_value(day):
    failed = day.lists.overview(day.scope, Selection(since=NOON)).failed
    expected = TOTALS | {"failed_runs": failed, "failure_rate": failed / 5}
    questions = [
        day.question(name, percentile=50, evaluator="tone" if name == "mean_score" else None)
        for name in METRICS
    ]
    answers = day.metrics.answers(day.scope, questions)
    assert {answer.metric: answer.total for answer in answers} == pytest.approx(expected)
    assert all([series.total for series in answer.series] == [answer.total] for answer in answers)


@pytest.mark.parametrize(
    ("metric", "split", "more", "expected"),
    [
        ("cost", "model", {}, {"big": 2.5, "small": 0.2, "homemade": None}),
        ("cost", "prompt", {}, {"No prompt": 2.0, "main@1": 0.5, "main@2": 0.2}),
        ("cost", "user", {"top": 1}, {"cy": 2.0, "Other": 0.7}),
        ("cost", None, {"filter": "model = small"}, {"Cost": 0.2}),
        ("cost", None, {"filter": "call.kind = tool and call.name = lookup"}, {"Cost": 0.7}),
        ("runs", "model", {}, {"big": 2, "small": 2, "No model": 1, "homemade": 1}),
        ("runs", "model", {"top": 1}, {"big": 2, "Other": 3}),
        ("errors", "workflow", {}, {"support": 1}),
        ("tool_failures", "tool", {}, {"lookup": 1, "refund": 1, "search": 1}),
        ("tool_failures", None, {"filter": "tool = search"}, {"Tool failures": 1}),
        (
            "tool_latency",
            None,
            {"filter": "call.kind = tool and call.outcome != ok", "percentile": 50},
            {"Tool latency p50": 30},
        ),
        ("run_latency", "workflow", {"top": 1, "percentile": 50}, {"billing": 4500, "Other": 2000}),
        ("denials", "tool", {}, {"close": 1}),
        ("final_states", "final_state", {}, {"unverified": 2}),
        ("final_states", None, {"filter": "write.tool = mail"}, {"Final states": 1}),
        ("pass_rate", "evaluator", {"top": 1}, {"tone": 2 / 3, "my facts": 0}),
        ("mean_score", "release", {"evaluator": "tone"}, {"1": 0.625, "2": 0.25}),
        ("ratings", "sentiment", {}, {"bad": 2, "good": 1, "neutral": 1}),
    ],
)
def test_a_series_gets_its_own_share(day, metric, split, more, expected):
    found = totals(day.ask(metric, split, **more))
    assert (found, list(found)) == (expected, list(expected))


def test_a_split_with_too_many_values_for_one_scan_gives_the_same(day, monkeypatch):
    metrics, splits = (
        ("cost", "error_rate", "tool_latency", "cost_per_run"),
        (None, "workflow", "model", "tool"),
    )
    questions = [day.question(metric, split, top=1) for metric in metrics for split in splits]
    at_once = day.metrics.answers(day.scope, questions)
    monkeypatch.setattr(scans, "_MOST_CELLS", 1)
    for one, other in zip(at_once, day.metrics.answers(day.scope, questions), strict=True):
        assert one.total == pytest.approx(other.total)
        expected = [(s.label, pytest.approx(s.values), s.samples, s.filter) for s in one.series]
        assert [(s.label, s.values, s.samples, s.filter) for s in other.series] == expected


def test_runs_fall_into_buckets_of_unequal_length(day):
    """The clocks in New York went forward on 8 March."""
    days = {"since": NOON - timedelta(hours=8), "until": NOON + timedelta(days=9), "bucket": "1d"}
    [runs] = day.ask("runs", time_zone="America/New_York", **days).series
    assert runs.values == [0, 6, *[0] * 9]


def test_a_run_with_two_models_counts_once_in_the_total(day):
    assert day.ask("runs", "model").total == 5


def test_nothing_is_zero_and_the_unknown_is_null(day):
    cost = day.ask("cost")
    assert cost.series[0].values == pytest.approx([0.7, 0, None, 2, 0, 0, 0, 0, 0, 0])
    assert cost.notes == ["1 run used a model that has no price, and the cost leaves that out."]
    [latency] = day.ask("time_to_first_token", percentile=100).series
    assert (latency.values[:3], latency.samples[:3]) == ([40, None, None], [2, 0, 0])
    nothing = {"filter": "workflow = none"}
    assert [day.ask(name, **nothing).total for name in ("runs", "cost", "error_rate")] == [0, 0, None]
    assert day.ask("run_latency", "model", **nothing).series == []


def behind(series, is_count):
    return {minute for minute, n in enumerate(series.values if is_count else series.samples) if n}


def opened(day, filters):
    """The minutes of the runs that each filter gives."""
    query = Query(day.stores.engine, day.scope)
    tests = [condition(query, day.lists.filter(day.scope, Selection(one, NOON))) for one in filters]
    [found] = query.rows(f"SELECT {', '.join(f'groupArrayIf(trace_id, {t})' for t in tests)} {query.runs()}")
    return [{minute for minute, run in enumerate(day.runs) if run.trace_id in ids} for ids in found]


@pytest.mark.parametrize(
    ("metrics", "splits", "more"),
    [
        ([name for name in METRICS if name != "mean_score"], [None], {}),
        (
            ["runs", "tool_failures", "model_latency"],
            ["workflow", "model", "prompt", "tool", "tenant"],
            {"top": 1},
        ),
        (["runs"], ["model", "prompt", "user"], {"top": 3}),
        (["tool_calls", "model_errors"], [None, "tool"], {"filter": "call.outcome = error"}),
        (["tool_calls", "model_calls"], ["tool"], {"filter": "call.kind = tool and call.name != lookup"}),
        (["model_calls", "error_rate"], ["model"], {"filter": "user = ann or model = big"}),
        (["final_states"], ["tool", "final_state"], {"top": 1}),
        (["scores", "pass_rate", "mean_score"], ["evaluator"], {}),
        (["scores"], ["outcome"], {"evaluator": "my facts"}),
        (["ratings"], ["sentiment"], {}),
        (["feedback"], ["kind"], {}),
    ],
)
def test_the_filter_of_a_series_opens_exactly_its_runs(day, metrics, splits, more):
    questions = [day.question(metric, split, **more) for metric in metrics for split in splits]
    expected = []
    for answer in day.metrics.answers(day.scope, questions):
        is_count = METRICS[answer.metric].statistic == "sum" and answer.unit == "count"
        for series in answer.series:
            expected.append((series.filter, behind(series, is_count)))
            if series.trouble_filter:
                well = 1 if answer.metric == "pass_rate" else 0
                wrong = {minute for minute, value in enumerate(series.values) if value not in (None, well)}
                expected.append((series.trouble_filter, wrong))
    filters = [text for text, _ in expected]
    assert filters and list(zip(filters, opened(day, filters), strict=True)) == expected


def test_a_release_is_marked_where_it_was_first_seen(day):
    marks = day.ask("runs").releases
    assert [(mark.service, mark.release, mark.first_seen_at) for mark in marks] == [
        ("shop", "2", NOON + 3 * MINUTE)
    ]
    assert day.ask("runs", filter="workflow = support").releases == []


def test_questions_about_the_same_runs_share_their_scans(day, monkeypatch):
    asked, real = [], day.stores.engine.rows
    monkeypatch.setattr(day.stores.engine, "rows", lambda sql, values: asked.append(sql) or real(sql, values))
    questions = [day.question("run_latency", percentile=p, bucket="whole") for p in (0, 50, 95)]
    questions += [day.question(name, bucket="whole") for name in ("runs", "error_rate", "cost")]
    questions += [day.question("errors", "workflow", bucket="whole")]
    answers = day.metrics.answers(day.scope, questions)
    assert [answer.series[0].values[0] for answer in answers] == pytest.approx(
        [1000, 3000, 4800, 5, 0.2, 2.7, 1]
    )
    assert len(asked) == 1


def test_a_reader_gets_only_what_is_theirs_to_see(day):
    acme = replace(day.scope, tenant="acme")
    assert totals(day.ask("cost", "tenant", scope=acme)) == {"acme": 0.7}
    assert [day.ask(name, scope=acme).total for name in ("scores", "final_states", "denials")] == [3, 0, 0]
    assert [mark.release for mark in day.ask("runs", scope=acme).releases] == ["1"]
    blind = replace(day.scope, without=frozenset({"evidence"}))
    with pytest.raises(ForbiddenError):
        day.ask("denials", scope=blind)
    assert "denials" not in [metric.name for metric in day.metrics.catalogue(blind)]
    assert [day.ask("runs", filter="call.outcome = deny", scope=one).total for one in (day.scope, blind)] == [
        1,
        0,
    ]
    assert day.lists.suggestions(blind, "call.name", "p") == []
    assert day.lists.suggestions(day.scope, "call.name", "p") == ["pay", "pii"]
    assert day.lists.suggestions(day.scope, "prompt", "") == ["main@1", "main@2"]


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"split": "evaluator"}, "runs cannot be split by evaluator"),
        ({"evaluator": "tone"}, "takes no evaluator"),
        ({"percentile": float("nan")}, "between 0 and 100"),
        ({"top": 0}, "between 1 and 100"),
        ({"bucket": "0m"}, "is no bucket"),
        (
            {"bucket": "1s", "until": NOON + timedelta(days=1)},
            "more than 1,500. Take larger ones, such as 15m",
        ),
        ({"until": NOON}, "range is empty"),
        ({"since": datetime.min.replace(tzinfo=UTC)}, "1970"),
        ({"time_zone": "../Mars"}, "not a time zone"),
        ({"filter": "colour = red"}, "no field"),
    ],
)
def test_a_bad_question_is_told_why(day, wrong, words):
    with pytest.raises(FilterError if "filter" in wrong else BadQuestionError, match=words):
        day.metrics.check(day.scope, day.question("runs", **wrong))


@pytest.mark.parametrize(
    ("zone", "size", "since", "hours", "starts"),
    [
        ("Europe/Berlin", "1d", "03-28 12:00", 48, ["03-28 12:00", "03-28 23:00", "03-29 22:00"]),
        ("Europe/Berlin", "1h", "10-25 00:30", 2, ["10-25 00:30", "10-25 01:00", "10-25 02:00"]),
        ("Asia/Kolkata", "1H", "03-02 12:00", 2, ["03-02 12:00", "03-02 12:30", "03-02 13:30"]),
        ("America/New_York", "6h", "03-08 05:00", 12, ["03-08 05:00", "03-08 10:00", "03-08 16:00"]),
        ("UTC", "1w", "03-04 00:00", 240, ["03-04 00:00", "03-09 00:00"]),
        ("UTC", "whole", "03-04 00:07", 240, ["03-04 00:07"]),
    ],
)
def test_buckets_follow_the_askers_clock(zone, size, since, hours, starts):
    since = datetime.fromisoformat(f"2026-{since}Z")
    question = Question("runs", since=since, bucket=size, time_zone=zone)
    periods = buckets_of(question, now=since + timedelta(hours=hours)).periods()
    assert [f"{period.since:%m-%d %H:%M}" for period in periods] == starts
    assert periods[-1].until == since + timedelta(hours=hours)


@pytest.mark.parametrize(
    ("hours", "size"), [(1, "1m"), (24, "15m"), (168, "3h"), (720, "1d"), (87_600, "6w")]
)
def test_the_bucket_suits_the_range(hours, size):
    now = datetime(2026, 3, 2, tzinfo=UTC)
    assert buckets_of(Question("runs", since=now - timedelta(hours=hours)), now).size == size
