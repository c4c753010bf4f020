"""From what rules see to what destinations hear, on a clock that the test moves."""

import pytest

from butfor.server.alerts import telling
from butfor.server.alerts.conditions import CONDITIONS
from butfor.server.alerts.lifecycle import Advance, Sighting, by_cause
from butfor.server.alerts.pace import Pace, outages_until
from butfor.server.alerts.rows import Facts, MuteRow, RuleRow
from butfor.server.model.time import SECOND

START = 1_800_000_000 * SECOND
CONDITION = {
    "twice": {"kind": "duplicated_write"},
    "incidents": {"kind": "incident"},
    "errors": {"kind": "threshold", "metric": "error_rate", "threshold": 0.1},
    "budget": {"kind": "budget", "usd": 10},
    "quiet": {"kind": "silence"},
}


def rule(name, *destinations, **values):
    return RuleRow(name, name, CONDITIONS.validate_python(CONDITION[name]), list(destinations), **values)


def seen(name, cause="cause", count=None, step=0, labels=None, **values):
    return Sighting(
        name, cause, Facts(CONDITION[name]["kind"], "", "", labels or {}, count, step=step), **values
    )


class Day:
    def __init__(self, *rules):
        self.rules = {one.id: one for one in rules}
        self.alerts, self.past, self.mutes, self.heard, self.runs = [], [], [], [], {}

    def look(self, second, *sightings):
        now_ns, grouped = START + second * SECOND, by_cause(sightings)
        relapses = {one.cause: sum(other.cause == one.cause for other in self.past) for one in self.past}
        alerts = Advance(self.rules, now_ns, self.runs, relapses)(self.alerts, grouped)
        self.runs |= {one.id: grouped[one.cause][0].runs for one in alerts if one.cause in grouped}
        plan = telling.plan(alerts, self.rules, [one for one in self.mutes if one.until_ns > now_ns], now_ns)
        for group, told in plan.notices.items():
            self.heard.append((second, group.destination, group.type[6:], [one.facts.count for one in told]))
        self.past += [one for one in alerts if one.state == "resolved"]
        self.alerts = [one for one in alerts if one.state != "resolved"]
        return plan


def test_fifty_duplicates_in_a_minute_make_one_notice_and_updates_grow_rarer():
    day = Day(rule("twice", "chat"))
    for second in range(61):
        day.look(second, seen("twice", count=min(second + 1, 50)))
    assert day.heard == [(60, "chat", "firing", [50])]
    for minute in range(2, 600):
        day.look(minute * 60, seen("twice", count=50 + minute))
    assert [second // 60 for second, *_ in day.heard] == [1, 16, 46, 106, 226, 466]
    assert {type for _, _, type, _ in day.heard[1:]} == {"updated"}


def test_nothing_is_repeated_while_nothing_changes():
    day = Day(rule("twice", "chat"))
    assert day.look(0, seen("twice", count=1)).next_ns == START + 60 * SECOND
    for hour in range(1, 50):
        day.look(hour * 3600, seen("twice", count=1))
    assert len(day.heard) == 1


def test_a_duplicate_and_its_incident_are_one_alert_told_once_to_each():
    day = Day(rule("incidents", "chat"), rule("twice", "chat", "pager"))
    day.look(0, seen("incidents", count=1))
    for second in (20, 60, 9000):
        day.look(second, seen("incidents", count=1), seen("twice", count=1))
    (alert,) = day.alerts
    assert (alert.facts.kind, alert.rule_ids) == ("duplicated_write", ["twice", "incidents"])
    assert sorted(day.heard) == [(60, "chat", "firing", [1]), (60, "pager", "firing", [1])]


def test_an_incident_that_turns_out_to_have_paid_twice_is_an_update():
    day = Day(rule("incidents", "chat"), rule("twice", "chat"))
    for second in (0, 60):
        day.look(second, seen("incidents", count=1))
    for second in (100, 959, 960):
        day.look(second, seen("incidents", count=1), seen("twice", count=1))
    assert day.heard == [(60, "chat", "firing", [1]), (960, "chat", "updated", [1])]


def test_runs_that_get_another_cause_keep_their_alert():
    day = Day(rule("incidents", "chat", group_seconds=0))
    day.look(0, seen("incidents", "first", 1, runs={"a": 1}))
    (before,) = day.alerts
    day.look(500, seen("incidents", "second", 1, runs={"a": 1}))
    assert [(one.id, one.cause) for one in day.alerts] == [(before.id, "second")]
    assert len(day.heard) == 1


def test_a_cause_that_later_evidence_takes_back_at_once_leaves_no_trace():
    day = Day(rule("incidents", "chat"))
    day.look(0, seen("incidents", count=1))
    day.look(10)
    day.look(900)
    assert (day.alerts, day.past, day.heard) == ([], [], [])


def test_many_causes_of_one_rule_share_a_notice():
    day = Day(rule("incidents", "chat"))
    for second in range(0, 130, 10):
        day.look(second, *(seen("incidents", str(number), 1) for number in range(second + 1)))
    assert [(second, len(alerts)) for second, _, _, alerts in day.heard] == [(60, 61)]


def test_a_breach_fires_only_once_it_has_held():
    day = Day(rule("errors", "chat", group_seconds=0))
    breach = seen("errors", hold_seconds=300)
    day.look(0, breach)
    day.look(200)
    for second in (230, 500):
        day.look(second, breach)
    assert ([one.state for one in day.alerts], day.past, day.heard) == (["pending"], [], [])
    day.look(530, breach)
    assert day.heard == [(530, "chat", "firing", [None])]


@pytest.mark.parametrize("clear_seconds", [0, 30])
def test_a_breach_that_ends_while_its_notice_waits_for_others_is_told(clear_seconds):
    day = Day(rule("errors", "chat", group_seconds=600, clear_seconds=clear_seconds))
    day.look(0, seen("errors"))
    for second in (30, 60, 900):
        day.look(second)
    assert day.heard == [(30, "chat", "firing", [None]), (60, "chat", "resolved", [None])]


def test_too_little_evidence_keeps_an_alert_and_opens_none():
    day = Day(rule("errors", "chat", group_seconds=0, clear_seconds=0))
    day.look(0, seen("errors", opens=False))
    assert day.alerts == []
    day.look(30, seen("errors"))
    day.look(9000, seen("errors", opens=False))
    assert [one.state for one in day.alerts] == ["firing"]


@pytest.mark.parametrize(("minutes_apart", "alerts"), [(2, 1), (8, 2), (30, 4)])
def test_a_value_that_hovers_at_its_threshold_does_not_flap(minutes_apart, alerts):
    day = Day(rule("errors", "chat"))
    for minute in range(12 * 60):
        day.look(minute * 60, *([seen("errors")] if minute % minutes_apart == 0 else []))
    assert [type for _, _, type, _ in day.heard] == (["firing", "resolved"] * alerts)[:-1]


def test_only_those_who_were_told_hear_of_the_end():
    day = Day(rule("incidents", "chat"), rule("twice", "pager"))
    day.mutes = [MuteRow("mute", "twice", {}, START + 10**6 * SECOND)]
    for second in (0, 60):
        day.look(second, seen("incidents", count=1), seen("twice", count=1))
    day.look(100)
    day.look(400)
    assert day.heard == [(60, "chat", "firing", [1]), (400, "chat", "resolved", [1])]


def test_what_still_fires_when_a_mute_ends_is_told_then():
    day = Day(rule("errors", "chat", clear_seconds=0))
    day.mutes = [MuteRow("mute", None, {"workflow": "a"}, START + 3600 * SECOND)]
    lasting = seen("errors", "lasting", 1, labels={"workflow": "a"})
    other = seen("errors", "other", 3, labels={"workflow": "b"})
    day.look(0, lasting, other, seen("errors", "brief", 2, labels={"workflow": "a", "tool": "t"}))
    assert day.look(60, lasting, other).next_ns == START + 3600 * SECOND
    day.look(3600, lasting, other)
    assert day.heard == [(60, "chat", "firing", [3]), (3600, "chat", "firing", [1])]


def test_each_share_of_a_budget_is_told_once_and_at_once():
    day = Day(rule("budget", "chat", group_seconds=0))
    for second, share in ((0, 0.8), (60, 0.8), (120, 1), (9000, 1)):
        day.look(second, seen("budget", step=share))
    assert [(second, type) for second, _, type, _ in day.heard] == [(0, "firing"), (120, "updated")]


def looks_in_a_day(name, changes_at=()):
    pace, watched, looks = Pace(), rule(name, changed_ns=START), []
    for second in range(0, 86_400, 5):
        stamp, now_ns = sum(second >= one for one in changes_at), START + second * SECOND
        if pace.is_due(watched, stamp, now_ns):
            pace.note_look(stamp, now_ns, 0.01)
            looks.append(second)
    return looks


def test_a_rule_rests_once_the_clock_alone_can_change_nothing():
    assert looks_in_a_day("twice", [5000]) == looks_in_a_day("budget", [5000]) == [0, 5000]
    assert 900 <= max(looks_in_a_day("errors")) < 1500
    assert max(looks_in_a_day("quiet")) > 86_000


def test_a_restart_or_a_long_stall_is_an_outage():
    quiet = rule("quiet", looked_ns=START)
    assert outages_until(quiet, START + 90 * SECOND, 0) == []
    assert outages_until(quiet, START + 90 * SECOND, START + 1) == [[START, START + 90 * SECOND]]
    assert outages_until(quiet, START + 900 * SECOND, 0) == [[START, START + 900 * SECOND]]
