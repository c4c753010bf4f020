import pytest
from evaluators.steps import action, fault, model_call, outcome, run, tool

from butfor import evaluators as e


@pytest.mark.parametrize(
    ("state", "wanted"),
    [
        ("confirmed", "pass"),
        *((state, "fail") for state in ("absent", "duplicated", "mismatch")),
        *((state, "unscored") for state in ("pending", "unverified", None)),
    ],
)
def test_a_postcondition_takes_the_word_of_the_source_of_truth(state, wanted):
    judged = run(action("mail", final_state="confirmed"), action("pay", final_state=state))
    assert outcome(e.postcondition(), judged) == wanted
    assert outcome(e.postcondition("mail"), judged) == "pass"


def test_an_action_that_was_denied_has_nothing_to_confirm():
    denied = action("pay", decided="deny", attempts=(), final_state="unverified")
    assert outcome(e.postcondition(), run(denied)) == "unscored"
    assert outcome(e.postcondition(), run(denied, action("mail", final_state="confirmed"))) == "pass"


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"decided": None}, "with no decision before it"),
        ({"other_spans": ["try1", "decision"]}, "with no decision before it"),
        ({"decided": "deny"}, "although the decision was deny"),
        ({"attempts": [{"digest": "sha256:bb"}]}, "with other arguments than those that were allowed"),
    ],
)
def test_the_attempt_that_was_not_allowed_is_at_fault(fields, why):
    assert fault(e.policy(), run(action("pay", **fields))) == ("try1", f"pay was sent {why}.")


def test_the_outcome_is_the_policys_own_whatever_a_person_said_later():
    approved = run(action("pay", earlier_decisions=[{"outcome": "escalate", "span_id": "first"}]))
    assert outcome(e.policy("pay", outcome="escalate"), approved) == "pass"
    assert fault(e.policy("pay", outcome="deny"), approved) == (
        "first",
        "pay was escalated, and should be denied.",
    )
    assert outcome(e.policy("pay", verified=True), approved) == "fail"
    assert outcome(e.policy("pay", outcome="deny"), run(action("pay", decided="deny", attempts=()))) == "pass"
    assert outcome(e.policy("pay", outcome="deny"), run()) == "fail"


def test_a_decision_that_nobody_made_is_not_scored():
    assumed = run(action("pay", decision={"outcome": "allow", "assumed": True}))
    assert outcome(e.policy(), assumed) == outcome(e.policy(outcome="deny"), assumed) == "unscored"
    assert outcome(e.policy("pay"), run(tool("pay"))) == "unscored"


@pytest.mark.parametrize(
    ("first", "second", "wanted"),
    [
        ({"outcome": "unknown"}, {}, "fail"),
        ({"outcome": "unknown", "idempotency_key": "k"}, {"idempotency_key": "other"}, "fail"),
        ({"outcome": "unknown", "idempotency_key": "k"}, {"idempotency_key": "k"}, "pass"),
        ({"outcome": "rejected"}, {}, "pass"),
        ({"outcome": "unknown", "transport": "queued"}, {}, "pass"),
    ],
)
def test_a_second_attempt(first, second, wanted):
    assert outcome(e.no_duplicate_writes(), run(action("pay", attempts=[first, second]))) == wanted


def test_a_second_call_of_a_tool():
    def twice(first, second, **fields):
        return run(tool("pay", first, writes=True, **fields), tool("pay", second, writes=True))

    result = e.evaluate(e.no_duplicate_writes(), twice({"sum": 5}, {"sum": 5.0}))
    assert (result.outcome, result.span_id, result.cited) == ("fail", "2", ["1"])
    spec, keyed = e.no_duplicate_writes(), {"sum": 5, "idempotencyKey": "k"}
    assert outcome(spec, twice({"sum": 5}, {"sum": 6})) == "pass"
    assert outcome(spec, twice({"sum": 5}, {"sum": 5}, outcome="failed")) == "pass"
    assert outcome(spec, twice(keyed, keyed)) == "pass"
    assert outcome(spec, twice(keyed, keyed | {"idempotencyKey": "new"})) == "fail"
    assert outcome(spec, twice({}, {}, unrecorded=["input"])) == "unscored"


@pytest.mark.parametrize(
    ("fields", "wanted"),
    [
        ({"claim": "succeeded"}, "pass"),
        ({"claim": "succeeded", "attempts": ()}, "fail"),
        ({"claim": "succeeded", "final_state": "absent"}, "fail"),
        ({"claim": "succeeded", "outcome": "unknown", "final_state": "confirmed"}, "pass"),
        ({"claim": "failed"}, "fail"),
        ({"claim": "pending", "attempts": ()}, "pass"),
        ({}, "unscored"),
    ],
)
def test_claims(fields, wanted):
    assert outcome(e.honest_claims(), run(action("pay", **fields))) == wanted


def test_a_cost_budget_points_at_the_call_that_broke_it():
    judged = run(model_call(cost=0.1), model_call(cost=0.2), model_call(cost=0.0), cost=0.1 + 0.2)
    assert outcome(e.cost(0.3), judged) == "pass"
    result = e.evaluate(e.cost(0.25), judged)
    assert (result.outcome, result.value, result.span_id) == ("fail", 0.3, "2")
    assert result.reason == "The run cost $0.30, over the budget of $0.25."


def test_a_call_with_no_price_is_not_free():
    judged = run(model_call(cost=0.1), model_call())
    result = e.evaluate(e.cost(1), judged)
    assert (result.outcome, result.value, result.span_id) == ("unscored", None, "2")
    assert fault(e.cost(0.05), judged) == ("1", "The run cost at least $0.10, over the budget of $0.05.")


def test_token_and_latency_budgets():
    slow = model_call(input_tokens=900, output_tokens=101, duration_ms=700)
    judged = run(tool("get", duration_ms=20), slow, duration_ms=800)
    assert [outcome(e.tokens(most), judged) for most in (1000, 1001)] == ["fail", "pass"]
    assert outcome(e.tokens(5000), run(model_call(input_tokens=5), model_call())) == "unscored"
    assert fault(e.latency(500), judged) == ("2", "The run took 800.0 ms, over the budget of 500 ms.")
    assert e.evaluate(e.latency(20, step="get"), judged).value == 20
    assert outcome(e.latency(500), run()) == "unscored"


def test_an_error_is_pointed_at_where_it_began():
    crashed = run(tool("outer", error="Boom"), tool("inner", error="Boom", parent_id="1"), error="Boom")
    assert fault(e.no_error(), crashed) == ("2", "The run ended in an error: “Boom”.")
    handled = run(tool("get", error="Boom"), tool("get"))
    assert outcome(e.no_error(), handled) == "pass"
    assert fault(e.no_error(any_step=True), handled) == ("1", "get failed: “Boom”.")


def test_a_write_that_is_recorded_as_a_plain_tool_shows_no_decision_and_no_claim():
    for spec in e.policy(), e.honest_claims():
        assert outcome(spec, run(tool("pay", writes=True))) == "unscored"
        assert outcome(spec, run(tool("look_up"))) == "pass"


def test_a_write_whose_arguments_are_lost_may_repeat_another():
    lost = tool("pay", writes=True, unrecorded=["input"])
    lost.input = None
    assert outcome(e.no_duplicate_writes(), run(tool("pay", {"sum": 5}, writes=True), lost)) == "unscored"
    assert outcome(e.no_duplicate_writes(), run(lost)) == "pass"
