"""From observations to a state, and when the next observation is made."""

import json
from dataclasses import replace

import pytest
from analysis.runs import StagedRun

from butfor.server.analysis.graph.equality import same
from butfor.server.analysis.graph.postcondition import judge
from butfor.server.model.task import Expectation, Observation
from butfor.server.model.time import SECOND
from butfor.server.reconciliation.schedule import MAX_AGE_NS, next_due

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    ("expected", "found"),
    [
        *[(12.5, "12.50"), ("12.50", 12.5), (10, 10.0), (0.3, 0.1 + 0.2), (-5, "-5"), ("$1,200.50", 1200.5)],
        *[(True, 1), (False, 0), (True, "True"), (0, False), (None, None), (2**70, str(2**70))],
        ("2026-03-01T12:00:00Z", "2026-03-01 13:00:00+01:00"),
        ("2026-03-01", "2026-03-01T00:00:00"),
        *[
            (UUID.upper(), UUID),
            (UUID, "\\x" + UUID.replace("-", "")),
            ("hi", "\\x6869"),
            ("aGk=", "\\x6869"),
        ],
    ],
)
def test_values_that_are_the_same(expected, found):
    assert same(expected, found)


@pytest.mark.parametrize(
    ("expected", "found"),
    [
        *[(12.5, 12.51), (5, -5), (5, "-5"), (2**53 + 1, float(2**53)), (2**70, 2**70 + 1), (1.2, "1.200e3")],
        *[
            ("007", "7"),
            ("1.10", "1.1"),
            ("Paid", "paid"),
            (True, 2),
            (True, False),
            (False, None),
            (0, None),
        ],
        *[
            (0, ""),
            ("", None),
            (None, "None"),
            (1, [1]),
            ("2026-03-01", "2026-03-01T00:00:01"),
            (0.5, 10**400),
        ],
    ],
)
def test_values_that_differ(expected, found):
    assert not same(expected, found)


def judged(records, fields=None, count=1, condition=None, truncated=False):
    observation = Observation("a", "db", records, 0, truncated=truncated)
    return judge(Expectation(fields, count, condition), observation, {"limit": 10})


def test_a_field_that_the_lookup_left_out_is_told_from_a_wrong_value():
    assert judged([{"cents": 6}], {"cents": 5}).reason == "db holds other values than expected: cents."
    left_out = judged([{"total": 5}], {"cents": 5})
    assert (left_out.state, left_out.reason.partition(". ")[0]) == ("mismatch", "db returned no cents")


@pytest.mark.parametrize(
    ("fields", "record", "wrong"),
    [
        ({"revoked_at": None}, {"revoked_at": "2026-03-01"}, ["revoked_at"]),
        ({"note": ""}, {"note": "x"}, ["note"]),
        ({"to": {"city": "Oslo"}}, {"to": '{"city": "Oslo", "zip": 1}'}, []),
        ({"to": {"city": "Oslo"}}, {"to": {"city": "Bonn"}}, ["to.city"]),
        ({"tags": ["a"]}, {"tags": ["a", "b"]}, ["tags"]),
        ({"cents": 5}, {}, ["cents"]),
    ],
)
def test_the_fields_that_differ_are_named(fields, record, wrong):
    assert [difference.path for difference in judged([record], fields).differences] == wrong


def test_a_masked_field_is_unchecked_and_no_mismatch():
    fields = {"card": "[REDACTED card ending 1111]", "pin": 7, "cents": 5}
    judgement = judged([{"card": "tok_1", "pin": "[REDACTED]", "cents": 5}], fields)
    assert (judgement.state, judgement.unchecked) == ("confirmed", ["card", "pin"])


@pytest.mark.parametrize(
    ("kept", "count", "state"),
    [
        (3, 1, "duplicated"),
        (3, 3, "duplicated"),
        (3, 4, "unverified"),
        (0, 1, "unverified"),
        (0, 0, "mismatch"),
    ],
)
def test_records_that_were_cut_off_give_no_wrong_state(kept, count, state):
    assert judged([{}] * kept, count=count, truncated=True).state == state


@pytest.mark.parametrize(
    ("condition", "state"),
    [
        ("records.all(r, r.cents < arguments.limit)", "confirmed"),
        ("records.exists(r, r.cents > 5.5)", "mismatch"),
        ("records[0].missing == 1", "unverified"),
        ("records[0].pin == '1234'", "unverified"),
        ("size(records)", "unverified"),
        ("records.all(", "unverified"),
        ("records.all(a, records.all(b, records.all(c, true)))", "unverified"),
    ],
)
def test_a_condition_decides_only_when_it_can_be_evaluated(condition, state):
    judgement = judged(
        [{"cents": 5, "pin": "[REDACTED]", "id": 10**30}] * 100, count=100, condition=condition
    )
    assert (judgement.state, bool(judgement.reason)) == (state, state != "confirmed")


@pytest.mark.parametrize(
    ("seen", "state"),
    [
        ([(5, "down")], "unverified"),
        ([(5, 0), (400, "down")], "unverified"),
        ([(5, "down"), (9, 0)], "pending"),
        ([(5, 1), (400, "down")], "confirmed"),
        ([(400, 0), (500, "down")], "absent"),
        ([(400, 0), (500, 1)], "confirmed"),
        ([(400, 1), (500, 2)], "confirmed"),
        ([(5, 1), (9, 0)], "pending"),
    ],
)
def test_a_failure_to_read_takes_back_nothing_that_is_settled(seen, state):
    run = StagedRun().prepared()
    run.execute()
    for seconds, found in seen:
        run.observe(0 if found == "down" else found, after_seconds=seconds)
        run.observations[-1] = replace(run.observations[-1], error="It is down." if found == "down" else "")
    action = run.explained().actions[0]
    assert (action.final_state, len(action.observations)) == (state, len(seen))
    assert (action.reason == "It is down.") == (state == "unverified")


@pytest.mark.parametrize(
    ("stages", "outcomes"),
    [
        ([("intent", "1"), ("execute", "1")], ["committed"]),
        ([("intent", "1"), ("intent", "2"), ("execute", "2")], ["unknown", "committed"]),
        ([("intent", "1"), ("execute", "2")], ["unknown", "committed"]),
        ([("intent", "1"), ("intent", "2"), ("execute", "1"), ("execute", "2")], ["committed", "committed"]),
        ([("intent", ""), ("execute", ""), ("intent", "")], ["committed", "unknown"]),
    ],
)
def test_an_intent_is_an_attempt_only_if_nothing_answers_it(stages, outcomes):
    run = StagedRun().prepared()
    for stage, attempt in stages:
        run.stage(stage, {"butfor.execution.attempt_id": attempt})
    assert [attempt.outcome for attempt in run.explained().actions[0].attempts] == outcomes


def test_an_action_shows_its_stages_its_authority_and_what_was_said():
    run = StagedRun()
    proposal = run.propose()
    decisions = [run.decide("escalate", policy="7"), run.decide(approver="dana")]
    attempts = [run.execute("timeout", "unknown"), run.execute()]
    own = run.stage("reconcile", {"butfor.observation.records": json.dumps([run.sent])})
    told = run.tell()
    action = run.explained().actions[0]
    assert [stage.spans for stage in action.stages] == [
        [proposal],
        [run.normalization],
        decisions,
        attempts,
        [own],
    ]
    assert [(one.outcome, one.approver, one.versions) for one in action.decisions] == [
        ("escalate", None, {"policy.payouts": "7"}),
        ("allow", "dana", {"policy.payouts": "3"}),
    ]
    assert [(one.transport, one.idempotency_key) for one in action.attempts] == [
        ("timeout", "k1"),
        ("ok", "k1"),
    ]
    assert (action.proposed, action.arguments) == (run.arguments(), run.sent)
    assert [(claim.span, claim.outcome) for claim in action.claims] == [(told, "succeeded")]
    assert ([one.verified for one in action.observations], action.final_state) == ([False], "unverified")


def polls(deadline_seconds, failed=False):
    times = [0]
    while due := next_due(len(times) - 1, times[-1], 0, deadline_seconds * SECOND, failed=failed):
        times.append(due)
    return [at // SECOND for at in times]


def test_polls_back_off_to_the_deadline_and_one_follows_it():
    assert polls(300) == [0, 1, 3, 7, 15, 31, 63, 123, 183, 243, 298, 300]
    assert len(polls(30 * 86_400)) < 70


def test_a_source_that_stays_down_is_given_up_after_a_week():
    assert 0 <= polls(300, failed=True)[-1] - 300 - MAX_AGE_NS // SECOND <= 300
