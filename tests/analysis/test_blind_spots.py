"""An explanation says what it could not see, and why."""

from decimal import Decimal

import pytest
from analysis.runs import Run, StagedRun, history
from support.spans import chat

from butfor.language import verbs
from butfor.language.memos import forget_memos
from butfor.server.analysis.graph import values
from butfor.server.analysis.graph.passages import Passage


def gaps(explanation):
    return [gap.code for gap in explanation.evidence_gaps]


def failed_look():
    run = StagedRun().prepared()
    run.execute()
    run.observe(0)
    run.observations[0].error = "connection refused"
    return run


def test_a_source_that_could_not_be_read_is_not_called_unchecked():
    explanation = failed_look().explained()
    true_now = explanation.account.true_now
    assert true_now.text.endswith(
        "reported success. ledger could not be read for pay_claim: connection refused."
    )
    assert not true_now.verified
    assert {"failed_observation", "no_observation"} & set(gaps(explanation)) == {"failed_observation"}


def test_a_failed_look_is_told_apart_from_none():
    run = failed_look()
    run.call("send_letter", {"claim": run.claim})
    told = run.explained().account.true_now.text
    assert told.endswith("connection refused. The source of truth was not checked for send_letter.")


def test_a_look_that_settles_nothing_is_not_called_unchecked():
    run = StagedRun().prepared()
    run.stage("execute", {"butfor.action.condition": "records[0].cents <"})
    run.observe()
    told = run.explained().account.true_now.text
    assert "ledger was read, but does not settle pay_claim: " in told
    assert "not checked" not in told


def test_a_run_without_content_says_so():
    run = Run(request=None)
    run.step("chat", chat())
    account = run.explained().account
    assert account.told.text == "The reply's content was not captured."
    assert account.asked.text == "The request's content was not captured."


def test_a_claim_without_its_words_is_still_told():
    run = StagedRun(request=None).prepared()
    claim = run.step("tell", {"butfor.action.id": run.claim, "butfor.claim": "succeeded"})
    told = run.explained().account.told
    assert told.text == "The reply's content was not captured. It is recorded as “succeeded”."
    assert told.evidence == claim


def test_a_run_with_content_and_no_reply_says_that():
    run = Run()
    run.look_up()
    assert run.explained().account.told.text == "No reply was recorded."


def test_a_cut_task_is_not_blamed_for_what_may_be_in_its_other_traces():
    run = Run()
    run.look_up()
    run.reply()
    good, task = history(), run.task()
    assert run.explained(good).root_cause.code == "missing_write"
    task.is_cut, run.task = True, lambda: task
    explanation = run.explained(good)
    assert explanation.root_cause is None
    assert {"too_many_traces", "missing_spans"} & set(gaps(explanation)) == {"too_many_traces"}


@pytest.mark.parametrize(
    "text", ["", "Pay 1 204,50 € to DE89 3704 0044 0532", "注文 ٤٢ ok", "no digits " * 9]
)
def test_scanning_a_passage_finds_what_its_index_finds(text):
    passage = Passage("user", text, None, 0)
    assert all(map(passage.has_key, passage.keys))
    others = {"", " ", "pa", "pay 1", "no digits", Decimal(7)}
    assert not any(map(passage.has_key, others))


def test_remembered_values_can_be_forgotten():
    values.canonical("12.50")
    verbs.effect_in_name("pay_ann")
    memos = (values._canonical, values._readings, verbs.effect_in_name)
    assert all(memo.cache_info().currsize for memo in memos)
    forget_memos()
    assert not any(memo.cache_info().currsize for memo in memos)
