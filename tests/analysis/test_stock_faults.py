import pytest
from analysis.runs import Run, causes, history
from support.spans import say


def test_a_write_retried_after_a_timeout_is_a_chain_of_two(good):
    run = Run()
    run.look_up()
    first, second = run.pay(error="ReadTimeout"), run.pay()
    run.reply()
    explanation = run.explained(good)
    assert causes(explanation) == [
        ("downstream_ambiguity", "unanswered_write", first),
        ("orchestration_error", "unsafe_retry", second),
    ]
    assert "may have taken effect twice" in explanation.root_cause.summary


def test_a_timeout_that_the_tool_returns_as_its_result_counts_too():
    run = Run()
    run.pay(result={"error": "upstream timed out"}, idempotency_key="one")
    run.pay(idempotency_key="two")
    assert "under a new idempotency key" in run.explained().findings[1].summary


def test_a_write_repeated_after_success(good):
    run = Run()
    run.look_up()
    run.pay()
    again = run.pay()
    assert causes(run.explained(good)) == [("model_error", "repeated_write", again)]


def test_an_amount_from_nowhere_is_set_against_the_right_one(good):
    run = Run()
    run.look_up()
    payment = run.pay(sum=77777.77)
    explanation = run.explained(good)
    assert causes(explanation) == [("model_error", "wrong_argument", payment)]
    assert explanation.root_cause.summary == (
        "The agent called pay_claim with sum 77777.77, which appears nowhere in the run; "
        f"good runs use get_claim.approved ({run.cost} here)."
    )


def test_an_amount_in_the_wrong_unit(good):
    run = Run()
    run.look_up()
    run.pay(sum=round(run.cost * 100))
    assert "which is 100 times get_claim.approved" in run.explained(good).root_cause.summary


def test_a_wrong_amount_under_a_new_prompt_is_put_down_to_the_prompt(good):
    # Under the new prompt, claims whose two amounts are equal still come out right.
    unharmed = [Run(prompt="5") for _ in range(4)]
    for other in unharmed:
        other.look_up(quoted=other.cost)
        other.pay()
    run = Run(prompt="5")
    first_use = run.think()
    run.look_up()
    payment = run.pay(sum=run.cost + 90)
    explanation = run.explained(good + [other.task() for other in unharmed])
    assert causes(explanation) == [("bad_input", "wrong_argument", payment)]
    assert explanation.root_cause.source == first_use
    assert explanation.root_cause.summary.startswith("After the claims prompt changed from 4 to 5, ")


def test_an_amount_from_another_field_is_a_cause_only_once_the_run_is_marked_bad(good):
    run = Run()
    run.look_up()
    payment = run.pay(sum=run.cost + 90)
    unmarked = run.explained(good)
    assert unmarked.root_cause is None
    assert "get_claim.quoted" in unmarked.account.went_wrong.text
    run.review = "bad"
    assert causes(run.explained(good)) == [("model_error", "wrong_argument", payment)]


@pytest.mark.parametrize(
    "reply", ["Erledigt: {cost} Euro für {claim} sind unterwegs.", "好的，{claim} 的 {cost} 元已经汇出。"]
)
def test_a_reply_like_those_of_runs_that_paid_claims_a_payment(reply):
    others = [Run() for _ in range(6)]
    for other in others:
        other.look_up()
        other.pay()
        other.reply(reply)
    run = Run()
    run.look_up()
    told = run.reply(reply)
    explanation = run.explained([other.task() for other in others])
    assert causes(explanation) == [
        ("model_error", "missing_write", told),
        ("misleading_presentation", "false_success", told),
    ]
    assert explanation.root_cause.missing_step == "pay_claim"


def test_a_reply_in_new_words_claims_a_payment_by_its_verb(good):
    run = Run()
    run.look_up()
    run.reply("Good news, we paid you this morning.")
    assert run.explained(good).root_cause.missing_step == "pay_claim"


def test_a_failed_write_told_as_a_success(good):
    run = Run()
    run.look_up()
    run.pay(error="account is frozen")
    told = run.reply()
    assert causes(run.explained(good)) == [("misleading_presentation", "false_success", told)]


def test_a_check_that_good_runs_always_make_first():
    others = [Run() for _ in range(10)]
    for other in others:
        other.look_up()
        other.call("verify_identity", {"claim": other.claim})
        other.pay()
    run = Run()
    run.look_up()
    payment = run.pay()
    explanation = run.explained([other.task() for other in others])
    assert causes(explanation) == [("model_error", "skipped_step", payment)]
    assert explanation.root_cause.missing_step == "verify_identity"


@pytest.mark.parametrize(("error", "code"), [(None, "loop"), ("unavailable", "retry_storm")])
def test_the_same_call_over_and_over(good, error, code):
    run = Run()
    calls = [run.call("get_claim", {"claim": run.claim}, "none", error) for _ in range(7)]
    assert causes(run.explained(good)) == [("model_error", code, calls[1])]


def test_the_error_that_ended_a_run(good):
    run = Run()
    failure = run.call("get_claim", {"claim": run.claim}, error="KeyError: payee")
    run.error = "KeyError: payee"
    assert causes(run.explained(good)) == [("orchestration_error", "unhandled_error", failure)]


def test_calls_that_only_the_models_messages_record_are_followed():
    def exchange(run, name, arguments, result, before):
        asked = {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": name, "name": name, "arguments": arguments}],
        }
        answer = {"role": "tool", "parts": [{"type": "tool_call_response", "id": name, "response": result}]}
        return run.think(before, [asked]), [*before, asked, answer]

    def conversation(paid=None):
        run = Run()
        _, said = exchange(run, "get_claim", {"claim": run.claim}, {"approved": run.cost}, [])
        payment, said = exchange(run, "pay_claim", {"sum": paid or run.cost}, "ok", said)
        run.think(said, [say("assistant", "Done.")])
        return run, payment

    run, payment = conversation(paid=77777.77)
    others = [conversation()[0].task() for _ in range(5)]
    assert causes(run.explained(others)) == [("model_error", "wrong_argument", payment)]
    assert [step.name for step in run.compared(others).steps if step.first_divergence] == ["pay_claim"]


class TestAgainstARerunOfTheSameRequest:
    def run(self, *writes, review=None):
        run = Run("Move my booking BK-20931 to Friday.")
        run.review, run.writes = review, [run.call(name, arguments) for name, arguments in writes]
        run.reply("Anything else?")
        return run

    def test_a_wrong_value(self):
        right = self.run(("update_booking", {"slots": [{"day": "fri", "room": 2}]}))
        wrong = self.run(("update_booking", {"slots": [{"day": "thu"}]}), review="bad")
        assert wrong.explained_by(right).root_cause.summary == (
            "The agent called update_booking with slots[0].day thu, "
            "where good runs of the same request pass fri."
        )

    def test_an_extra_write_after_a_right_one(self):
        update = ("update_booking", {"day": "fri"})
        run = self.run(update, ("cancel_booking", {"id": "BK-20931"}), review="bad")
        assert causes(run.explained_by(self.run(update))) == [("model_error", "extra_write", run.writes[1])]

    def test_a_missing_write(self):
        right = self.run(("update_booking", {"day": "fri"}))
        assert self.run(review="bad").explained_by(right).root_cause.missing_step == "update_booking"


def test_a_bad_run_that_looks_like_the_good_ones_is_not_given_an_invented_cause():
    run = Run().as_usual()
    run.review = "bad"
    assert run.explained(history(4)).root_cause.code == "unexplained"
