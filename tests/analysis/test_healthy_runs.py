from analysis.runs import Run
from support.spans import say


def remarks_of_healthy(run, others):
    explanation = run.explained(others)
    assert (explanation.root_cause, explanation.findings) == (None, [])
    return " ".join(remark.text for remark in explanation.remarks)


def test_a_usual_run_has_nothing_to_remark(good):
    assert remarks_of_healthy(Run().as_usual(), good) == ""


def test_a_new_prompt_and_release_are_only_remarked(good):
    remarks = remarks_of_healthy(Run(prompt="5", release="1.1").as_usual(), good)
    assert remarks == "The claims prompt changed from 4 to 5. The release changed from 1.0 to 1.1."


def test_a_refusal_told_truthfully(good):
    run = Run()
    run.look_up()
    run.reply("Nothing is on its way to you for claim {claim}: it can't be paid, as the policy has lapsed.")
    assert "never called pay_claim" in remarks_of_healthy(run, good)


def test_a_read_that_failed_and_then_worked(good):
    run = Run()
    run.call("get_claim", {"claim": run.claim}, error="timeout")
    assert "then succeeded" in remarks_of_healthy(run.as_usual(), good)


def test_a_retry_under_one_key(good):
    run = Run()
    run.look_up()
    run.pay(error="timeout", idempotency_key="k-1")
    run.pay(idempotency_key="k-1")
    assert "same idempotency key" in remarks_of_healthy(run, good)


def test_a_retry_after_a_plain_rejection(good):
    run = Run()
    run.look_up()
    run.pay(error="rate limit reached")
    run.pay()
    assert "then succeeded" in remarks_of_healthy(run, good)


def test_a_retry_after_checking_that_nothing_was_paid(good):
    run = Run()
    run.look_up()
    run.pay(error="timeout")
    run.call("list_payments", {"claim": run.claim}, [])
    run.pay()
    assert "was sent again" in remarks_of_healthy(run, good)


def test_a_retry_of_a_write_that_is_safe_to_repeat():
    run = Run()
    run.call("set_status", {"to": "closed"}, error="timeout")
    run.call("set_status", {"to": "closed"})
    assert "safe" in remarks_of_healthy(run, [])


def test_an_amount_worked_out_from_the_record(good):
    run = Run()
    run.look_up(excess=35)
    run.pay(sum=round(run.cost - 35, 2))
    assert f"{run.cost} − 35" in remarks_of_healthy(run, good)


def test_polling_until_the_answer_changes(good):
    run = Run()
    for state in ["waiting"] * 8 + ["ready"]:
        run.call("get_survey", {"claim": run.claim}, state)
    assert "before the answer changed" in remarks_of_healthy(run.as_usual(), good)


def test_a_later_turn_that_speaks_of_an_earlier_payment(good):
    run = Run()
    run.think([say("assistant", "I paid it."), say("user", "Really?")])
    run.reply()
    assert "told the user" not in remarks_of_healthy(run, good)


def test_a_run_that_a_person_marked_good_raises_no_alarm(good):
    run = Run()
    run.look_up()
    run.pay(sum=77777.77)
    run.review = "good"
    assert "77777.77" in remarks_of_healthy(run, good)
