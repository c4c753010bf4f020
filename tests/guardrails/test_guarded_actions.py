import asyncio
import pickle
from functools import partial

import pytest

import butfor
from butfor import ActionDenied, ApprovalRequired, Decision, guardrails
from butfor.contract.digests import action_digest
from butfor.guardrails import Guardrail, GuardrailBlocked

CLOSED = {"on_error": "closed"}


def limit(cents=10_000, **settings):
    return guardrails.argument("refund", "cents", max=cents, **{"name": "limit"} | CLOSED | settings)


def masking():
    return guardrails.personal_data(targets="tool_arguments", on_fail="filter", **CLOSED)


@pytest.fixture
def sent():
    return []


@pytest.fixture
def declare(sent):
    def declared(**options):
        @butfor.action(normalize=lambda amount, note="": {"cents": amount * 100, "note": note}, **options)
        def refund(cents, note):
            sent.append((cents, note))
            return "sent"

        return refund

    return declared


def decisions(spans):
    return [
        (span["butfor.decision.outcome"], span.attributes.get("butfor.guardrail.name"))
        for span in spans.all(stage="authorize")
    ]


def test_a_block_comes_before_the_policy_and_sees_the_normalized_arguments(declare, sent, spans):
    refund = declare(guardrails=[limit()], policy=lambda proposal: pytest.fail("it was asked"))
    with pytest.raises(ActionDenied) as denied:
        refund(101)
    assert isinstance(denied.value, GuardrailBlocked)
    assert (denied.value.guardrail, sent, decisions(spans)) == ("limit", [], [("deny", "limit")])
    assert {span.stage for span in spans.all(kind="action")} == {None, "propose", "normalize", "authorize"}
    assert [span.error for span in spans] == [None] * 5
    activation = spans.one(kind="guardrail")
    assert activation["butfor.guardrail.action_id"] == denied.value.run.id
    assert activation["butfor.guardrail.digest"] == action_digest({"cents": 10_100, "note": ""})
    assert activation.parent_id == spans.one("refund").span_id
    assert str(pickle.loads(pickle.dumps(denied.value))) == str(denied.value)


def test_no_approval_lifts_a_block_here_or_in_another_process(declare, sent):
    run = declare(guardrails=[limit()]).propose(101)
    with declare().resume(run.token()) as resumed:
        for one in (run, resumed):
            approve, enqueue = partial(one.approve, approver="ada"), partial(one.enqueue, sent.append)
            for attempt in (approve, one.execute, enqueue):
                with pytest.raises(GuardrailBlocked, match="limit"):
                    attempt()
    assert sent == []


def test_a_hold_and_a_refusal_answer_the_model(declare, sent):
    assert declare(guardrails=[limit()], on_hold=lambda held: held.guardrail)(101) == "limit"
    assert declare(guardrails=[limit(on_fail="validate")])(101).endswith("It is 10100.")
    assert sent == []


def test_the_policy_and_the_digest_are_of_the_filtered_arguments(declare, sent, spans):
    decided = []
    declare(guardrails=[masking()], policy=lambda proposal: decided.append(proposal) or True)(1, "a@b.org")
    assert sent == [(100, "[REDACTED email]")]
    assert decided[0].arguments == {"cents": 100, "note": "[REDACTED email]"}
    digests = {
        spans.one(stage=stage)["butfor.action.digest"] for stage in ("normalize", "authorize", "execute")
    }
    assert digests == {spans.one(kind="guardrail")["butfor.guardrail.digest"]}


def test_an_escalation_waits_for_one_approval_in_another_process(declare, sent, spans, activations):
    both = [limit(on_fail="escalate"), limit(5_000, name="lower", on_fail="escalate")]
    refund = declare(guardrails=both, policy=lambda proposal: True)
    with pytest.raises(ApprovalRequired, match="The guardrail limit asks for a person") as held:
        refund(101)
    with refund.resume(held.value.run.token()) as run:
        with pytest.raises(ApprovalRequired):
            run.execute()
        assert sent == []
        run.approve(approver="ada")
        assert run.execute() == "sent"
    assert decisions(spans) == [("allow", None), ("escalate", "limit"), ("allow", None)]
    assert activations() == [("limit", "fail", "escalate"), ("lower", "fail", "escalate")]


def test_what_the_policy_denies_is_not_escalated(declare, spans):
    with pytest.raises(ActionDenied):
        declare(guardrails=[limit(on_fail="escalate")], policy=lambda proposal: Decision.deny())(101)
    assert decisions(spans) == [("deny", None)]


def test_a_workers_own_guardrail_runs_before_it_sends_and_changes_nothing(declare, sent, spans):
    refund, queue = declare(policy=lambda proposal: Decision.escalate()), []
    with butfor.task("ticket", task_id="T-1"):
        run = refund.propose(1, "a@b.org")
        run.approve(approver="ada")
        run.enqueue(queue.append)
    with (
        butfor.context(guardrails=masking()),
        refund.resume(queue[0]) as resumed,
        pytest.raises(GuardrailBlocked, match="not changed once they have been decided on"),
    ):
        resumed.execute()
    activation = spans.one(kind="guardrail")
    assert (activation["butfor.guardrail.action_id"], activation["butfor.task.id"]) == (run.id, "T-1")
    assert sent == []


def test_a_worker_says_that_it_does_not_know_the_run(sent):
    @butfor.action
    def pay(iban):
        sent.append(iban)

    token = pay.propose("DE89370400440532013000").token()
    with (
        butfor.context(guardrails=guardrails.untrusted_target(**CLOSED)),
        pay.resume(token) as run,
        pytest.raises(GuardrailBlocked, match="began in another process"),
    ):
        run.execute()
    assert sent == []


def test_arguments_that_change_after_the_check_are_checked_again(declare, sent):
    run = declare(guardrails=[limit()]).propose(1)
    run.arguments["cents"] = 10**6
    with pytest.raises(GuardrailBlocked):
        run.enqueue(sent.append)
    assert sent == []


def test_a_withheld_argument_is_checked_and_not_quoted(spans):
    @butfor.action(withhold=["pin"], guardrails=guardrails.argument("*", "pin", pattern="^[0-9]+$", **CLOSED))
    def unlock(pin):
        pytest.fail("it ran")

    with pytest.raises(GuardrailBlocked):
        unlock("x7q" + "z")
    assert "x7qz" not in repr([span.attributes for span in spans])


def test_a_blocked_result_is_kept_from_the_model_and_the_write_stands(spans):
    async def is_short(result):
        return len(result) < 3

    @butfor.action(guardrails=Guardrail(is_short, targets="tool_result", **CLOSED), retries=2)
    async def pay():
        return "a long answer"

    with pytest.raises(GuardrailBlocked, match="the result of pay"):
        asyncio.run(pay())
    assert spans.one(stage="execute")["butfor.execution.outcome"] == "committed"


@pytest.mark.parametrize("mode", ["enforcing", "shadow"])
def test_an_async_action_is_checked_on_its_way_to_a_plain_queue(mode, activations):
    @butfor.action
    async def refund(cents):
        return "sent"

    async def queue_it():
        run, queue = await refund.propose(5), []
        with butfor.context(guardrails=Guardrail(bool, targets="tool_arguments", mode=mode, **CLOSED)):
            run.enqueue(queue.append)
        return queue

    assert len(asyncio.run(queue_it())) == 1
    assert activations() == [("bool", "pass", "none")]


def test_a_workers_stricter_function_is_not_taken_for_the_one_that_has_run(declare, sent):
    def at_most(cents):
        def small(arguments):
            return arguments["cents"] <= cents

        return Guardrail(small, targets="tool_arguments", **CLOSED)

    token = declare(guardrails=at_most(10_000)).propose(50).token()
    with declare(guardrails=at_most(100)).resume(token) as run, pytest.raises(GuardrailBlocked):
        run.execute()
    assert sent == []
