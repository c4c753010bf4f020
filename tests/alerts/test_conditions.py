"""What each kind of condition makes of given figures."""

from datetime import datetime

import pytest
from support.steady_traffic import false_alarms, share_caught

from butfor.server.alerts.conditions import CONDITIONS
from butfor.server.alerts.rows import RuleRow
from butfor.server.alerts.watching.budgets import overspent, period_start
from butfor.server.alerts.watching.look import Look, Step, episodes
from butfor.server.alerts.watching.measures import Judge
from butfor.server.alerts.watching.shifts import Past, Reading, shift
from butfor.server.alerts.watching.silence import silences
from butfor.server.alerts.watching.windows import Track
from butfor.server.alerts.wording import description
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, nanoseconds
from butfor.server.traffic.catalogue import METRICS

HOUR = 3600 * SECOND


def condition(kind, **settings):
    return CONDITIONS.validate_python({"kind": kind, **settings})


@pytest.mark.parametrize(
    ("metric", "runs_an_hour"),
    [("error_rate", 5), ("error_rate", 200), ("runs", 200), ("cost", 20), ("run_latency", 80)],
)
def test_steady_traffic_with_a_rhythm_hardly_ever_raises_an_alarm(metric, runs_an_hour):
    assert false_alarms(metric, runs_an_hour, days=42) <= 1


@pytest.mark.parametrize(("metric", "times"), [("error_rate", 10), ("runs", 0.1), ("run_latency", 4)])
def test_a_real_shift_is_caught_in_its_first_window(metric, times):
    assert share_caught(metric, 1000, times, days=3) > 0.85


def shifted(metric, now, days, windows=(), **settings):
    past = Past([day and Reading(*day) for day in days], [Reading(*one) for one in windows])
    found = shift(condition("change", metric=metric, **settings), METRICS[metric], Reading(*now), past)
    return bool(found and found.is_sure)


def test_a_change_is_not_read_into_small_numbers():
    assert not shifted("error_rate", (0.2, 10), [(0, 12)] * 7)
    assert shifted("error_rate", (0.9, 10), [(0, 12)] * 7)
    assert not shifted("errors", (3, 3), [(0, 0)] * 7)
    assert shifted("errors", (12, 12), [(0, 0)] * 7)
    assert not shifted("run_latency", (9000, 15), [(1000, 100)] * 7)


def test_a_change_knows_the_week_and_forgets_one_bad_day():
    weekdays = [(1000, 1000)] * 6
    assert not shifted("runs", (100, 100), [*weekdays, (110, 110)], direction="down")
    assert shifted("runs", (100, 100), [(0, 0), *weekdays], direction="down")
    assert not shifted("runs", (9000, 9000), [*weekdays, None])


def test_a_rate_is_compared_with_the_last_hours_until_there_are_days():
    assert shifted("error_rate", (0.4, 100), [None] * 7, [(0.02, 100)] * 3)
    assert not shifted("error_rate", (0.4, 100), [None] * 7, [(0.02, 100)] * 2)


def test_a_pass_rate_that_falls_from_near_one_is_a_change():
    assert shifted("pass_rate", (0.8, 200), [(0.97, 200)] * 7, direction="down")


def test_a_threshold_needs_its_samples_unless_it_is_on_a_sum():
    def step(reading, **settings):
        track = Track({"workflow": "refunds"}, "", {0: Reading(*reading)} if reading else {})
        return Judge(condition("threshold", **settings)).step(track, 0)

    rate = {"metric": "error_rate", "threshold": 0.05}
    assert step((0.05, 100), **rate) is step(None, **rate, direction="below") is None
    assert not step((1, 9), **rate).opens
    assert step((0.125, 40), **rate).facts.title == "Error rate is above 5% for workflow “refunds”"
    assert step(None, metric="runs", threshold=1, direction="below").opens


def test_past_windows_become_alerts_as_live_ones_would():
    steps = [Step(hour * HOUR, (hour + 1) * HOUR, hour != 3, None) for hour in (1, 2, 3, 6, 9, 10)]

    def hours(*arguments):
        return [(fired // HOUR, ended // HOUR) for fired, ended, _ in episodes(steps, *arguments)]

    assert hours(1, 300) == [(2, 4), (7, 7), (10, 11)]
    assert hours(2, 300) == [(3, 4), (11, 11)]
    assert hours(1, 7200) == [(2, 11)]


def silent(now, activity, outages=(), dealt_with=None, **settings):
    """Times are in hours. The rule was made at 10, and waits for 2."""
    watched = condition("silence", after_seconds=7200, **settings)
    spans = [[start * HOUR, end * HOUR] for start, end in outages]
    rule = RuleRow("rule", "", watched, started_ns=10 * HOUR, changed_ns=10 * HOUR, outages=spans)
    closed = {"rule\na": dealt_with * HOUR} if dealt_with else {}
    look = Look(Scope("default", "admin"), rule, now * HOUR, str, dealt_with_ns=closed)
    found = silences(look, watched, [(workflow, hour * HOUR) for workflow, hour in activity.items()])
    return [one.facts.labels["workflow"] for one in found if one.opens]


def test_silence_is_of_a_workflow_that_was_alive_while_the_server_listened():
    assert silent(14, {"a": 11, "b": 13, "retired long ago": 2}) == ["a"]
    assert silent(20, {"a": 11}, outages=[(12, 19.5)]) == []
    assert silent(21, {"a": 11}, outages=[(12, 19.5)]) == ["a"]
    assert silent(20, {"a": 11}, dealt_with=11) == []
    assert silent(20, {"a": 15}, dealt_with=11) == ["a"]
    assert (silent(11, {}, workflow="a"), silent(12, {}, workflow="a")) == ([], ["a"])


def test_a_budget_follows_the_calendar_of_its_zone():
    budget = condition("budget", usd=0.3, time_zone="Europe/Berlin", shares=[1, 0.8])
    start_ns = period_start(budget, nanoseconds(datetime.fromisoformat("2027-03-31T21:59Z")))
    assert start_ns == nanoseconds(datetime.fromisoformat("2027-02-28T23:00Z"))
    steps = [overspent(budget, Track({}), start_ns, usd) for usd in (0.23, 0.24, 0.1 + 0.2, 9)]
    assert [facts and facts.step for facts in steps] == [None, 0.8, 1, 1]
    assert steps[-1].summary == "$9.00 of $0.30 was spent in 2027-03 (Europe/Berlin)."


def test_a_condition_reads_as_a_sentence():
    slow = {"metric": "run_latency", "threshold": 2500, "split": "workflow", "hold_seconds": 5400}
    assert description(condition("threshold", **slow, filter="release = 2")) == (
        "Run latency p95 above 2.5 s over 15 minutes, for 90 minutes on end, for any workflow, "
        "among runs where release = 2."
    )
