import asyncio
import dataclasses
import enum
import hashlib
import inspect
import pickle
import typing
from datetime import date
from decimal import Decimal

import httpx
import pydantic
import pytest

import butfor
from butfor import Decision


def in_cents(order: str, amount: str) -> dict:
    return {"order": order, "cents": int(Decimal(amount) * 100)}


def limit(proposal):
    if proposal.arguments["cents"] > 100_000:
        return Decision.deny("far too much")
    if proposal.arguments["cents"] > 10_000:
        return Decision.escalate("large")
    return Decision.allow("small", id="dec-1", prerequisites={"limit": 10_000, "tenant": proposal.tenant})


class Payments:
    def __init__(self, *failures):
        self.failures, self.keys = list(failures), []

    def refund(self, key=None):
        self.keys.append(key)
        if self.failures:
            raise self.failures.pop(0)
        return {"id": "re_1"}

    def action(self, **options):
        @butfor.action(**{"normalize": in_cents, "policy": limit, "retry_wait": 0} | options)
        def issue_refund(order: str, cents: int, idempotency_key: str) -> dict:
            """Refund an order."""
            return self.refund(idempotency_key)

        return issue_refund


def answers(spans):
    return [
        (s["butfor.execution.transport"], s["butfor.execution.outcome"]) for s in spans.all(stage="execute")
    ]


def test_one_call_records_every_stage(butfor_spans):
    payments = Payments()
    issue_refund = payments.action(
        keys=["order"],
        expected=lambda a: {"amount_cents": a["cents"]},
        expected_count=lambda a: 1,
        condition="records.all(r, r.amount_cents > 0)",
        deadline=60,
        receipt=lambda reply: reply["id"],
        schema_version=2,
        policy_version=8,
        adapter_version="stripe-3",
    )
    with butfor.task("refund", task_id="T-1", tenant="acme"):
        assert issue_refund("A-1", amount="12.50") == {"id": "re_1"}
        butfor.claim("succeeded", "Refunded.")

    normalize, propose, authorize, intent, execute, whole, reply, task = butfor_spans
    digest = "sha256:" + hashlib.sha256(b'{"cents":1250,"order":"A-1"}').hexdigest()
    assert propose["butfor.action.arguments"] == {"order": "A-1", "amount": "12.50"}
    assert propose["butfor.artifact.tool_schema.issue_refund"] == "2"
    assert {span["butfor.action.digest"] for span in (normalize, authorize, intent, execute)} == {digest}
    assert [
        authorize[f"butfor.decision.{name}"] for name in ("id", "outcome", "reason", "prerequisites")
    ] == [
        "dec-1",
        "allow",
        "small",
        {"limit": 10_000, "tenant": "acme"},
    ]
    assert authorize["butfor.artifact.policy.limit"] == "8"
    assert intent.attributes == {
        "butfor.kind": "action",
        "butfor.task.id": "T-1",
        "butfor.tenant": "acme",
        "butfor.key.order": "A-1",
        "butfor.action.id": payments.keys[0],
        "butfor.action.name": "issue_refund",
        "butfor.action.effect": "write",
        "butfor.action.stage": "intent",
        "butfor.action.arguments": '{"order":"A-1","cents":1250}',
        "butfor.action.digest": digest,
        "butfor.action.expected": '{"amount_cents":1250}',
        "butfor.action.expected_count": 1,
        "butfor.action.condition": "records.all(r, r.amount_cents > 0)",
        "butfor.action.deadline": 60,
        "butfor.artifact.adapter.issue_refund": "stripe-3",
        "butfor.execution.attempt_id": execute["butfor.execution.attempt_id"],
        "butfor.execution.idempotency_key": payments.keys[0],
    }
    assert (answers(butfor_spans), execute["butfor.execution.receipt"]) == ([("ok", "committed")], "re_1")
    assert {span.parent_id for span in butfor_spans[:5]} == {whole.span_id}
    assert whole.parent_id == reply.parent_id == task.span_id
    assert (reply["butfor.claim"], reply["output.value"]) == ("succeeded", "Refunded.")
    assert {span["butfor.action.id"] for span in butfor_spans[:7]} == {payments.keys[0]}


def test_the_intent_has_ended_before_the_function_is_called(butfor_spans):
    assert butfor.action(lambda: butfor_spans[-1].stage)() == "intent"


def test_a_default_is_normalized_and_not_proposed(butfor_spans):
    assert butfor.action(lambda order, currency="EUR": currency)("A-1") == "EUR"
    assert butfor_spans.one(stage="propose")["butfor.action.arguments"] == {"order": "A-1"}
    assert butfor_spans.one(stage="normalize")["butfor.action.arguments"] == {
        "order": "A-1",
        "currency": "EUR",
    }


def test_a_framework_sees_the_signature_that_the_model_must_fill():
    @butfor.action("refund", normalize=in_cents, ignore=["context"])
    async def issue_refund(context: dict, order: str, cents: int, idempotency_key: str) -> str:
        """Refund an order."""
        return f"{context['desk']} {order} {cents}"

    assert inspect.iscoroutinefunction(issue_refund)
    assert (issue_refund.__name__, issue_refund.__doc__) == ("refund", "Refund an order.")
    assert str(inspect.signature(issue_refund)) == "(context: dict, order: str, amount: str) -> str"
    assert list(typing.get_type_hints(issue_refund)) == ["context", "order", "amount", "return"]
    validated = pydantic.validate_call(issue_refund)
    assert asyncio.run(validated({"desk": "north"}, "A-1", amount="2")) == "north A-1 200"


@pytest.mark.parametrize(
    ("amount", "held"), [("5000", butfor.ActionDenied), ("500", butfor.ApprovalRequired)]
)
def test_an_action_that_is_not_allowed_does_not_run_even_without_init(amount, held):
    payments = Payments()
    with pytest.raises(held) as raised:
        payments.action()("A-1", amount)
    with pytest.raises(held):
        raised.value.run.execute()
    with pytest.raises(held):
        raised.value.run.enqueue(payments.refund)
    assert payments.keys == []
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_on_hold_answers_in_place_of_the_exception():
    assert Payments().action(on_hold=str)("A-1", "5000") == "issue_refund was denied: far too much"


@pytest.mark.parametrize("answer", [None, "allow", 1, False, Decision("yes")])
def test_only_a_clear_yes_allows(answer):
    with pytest.raises(butfor.ActionDenied):
        Payments().action(policy=lambda proposal: answer)("A-1", "1")


def test_a_policy_that_raises_denies(butfor_spans):
    payments = Payments()
    with pytest.raises(ZeroDivisionError):
        payments.action(policy=lambda proposal: 1 / 0)("A-1", "1")
    decision = butfor_spans.one(stage="authorize")
    assert (decision["butfor.decision.outcome"], payments.keys) == ("deny", [])
    assert decision.error == "ZeroDivisionError: division by zero"


def test_retries_keep_the_key_and_each_is_an_attempt(butfor_spans):
    payments = Payments(httpx.ReadTimeout("slow"), ConnectionResetError())
    payments.action(retries=2)("A-1", "1")
    assert len(payments.keys) == 3
    assert len(set(payments.keys)) == 1
    assert answers(butfor_spans) == [("timeout", "unknown"), ("error", "unknown"), ("ok", "committed")]
    assert len({span["butfor.execution.attempt_id"] for span in butfor_spans.all(stage="intent")}) == 3


@pytest.mark.parametrize(
    ("failures", "options", "calls"),
    [
        ([ValueError()], {"retries": 3}, 1),
        ([TimeoutError()] * 3, {"retries": 1}, 2),
        ([ValueError(), TimeoutError()], {"retries": 3, "retry_on": ValueError}, 2),
    ],
)
def test_the_last_failure_reaches_the_caller(failures, options, calls):
    payments = Payments(*failures)
    with pytest.raises(type(failures[-1])):
        payments.action(**options)("A-1", "1")
    assert len(payments.keys) == calls


def test_repeating_an_unanswered_call_is_a_retry_and_repeating_a_done_one_is_not():
    payments = Payments(TimeoutError())
    issue_refund = payments.action()
    with butfor.task():
        with pytest.raises(TimeoutError):
            issue_refund("A-1", "1")
        issue_refund("A-2", "1")
        issue_refund(amount="1", order="A-1")
        issue_refund("A-1", "1")
        assert len(butfor.action_runs()) == 3
    first, other, retry, again = payments.keys
    assert first == retry
    assert len({first, other, again}) == 3


@pytest.mark.parametrize("field", ["user", "tenant", "principal"])
def test_the_same_call_for_someone_else_is_no_retry(field):
    payments = Payments(TimeoutError())
    issue_refund = payments.action()
    with butfor.task():
        with butfor.context(**{field: "ada"}), pytest.raises(TimeoutError):
            issue_refund("A-1", "1")
        for name in ("bob", "ada"):
            with butfor.context(**{field: name}):
                issue_refund("A-1", "1")
    first, other, retry = payments.keys
    assert first == retry != other


def test_a_key_can_be_derived_or_passed():
    payments = Payments()
    issue_refund = payments.action(idempotency_key=lambda a: f"refund/{a['order']}")
    issue_refund("A-1", "1")
    issue_refund("A-1", "1", idempotency_key="mine")
    assert payments.keys == ["refund/A-1", "mine"]


def test_a_function_that_takes_no_key_is_recorded_with_none(butfor_spans):
    butfor.action(lambda order: None)("A-1")
    assert all("butfor.execution.idempotency_key" not in span for span in butfor_spans)


@pytest.mark.parametrize(
    ("said", "answer"),
    [("rejected", ("ok", "rejected")), ("queued", ("queued", "unknown")), ("unknown", ("ok", "unknown"))],
)
def test_the_adapter_says_what_it_learned(butfor_spans, said, answer):
    @butfor.action
    def send():
        butfor.current_attempt().correlation_id = "req-9"
        getattr(butfor.current_attempt(), said)()

    send()
    assert answers(butfor_spans) == [answer]
    assert butfor_spans.one(stage="execute")["butfor.execution.correlation_id"] == "req-9"


def test_async_actions_run_side_by_side_and_a_cancelled_one_is_unknown(butfor_spans):
    async def policy(proposal):
        await asyncio.sleep(0)
        return True

    @butfor.action(policy=policy)
    async def send(seconds):
        butfor.current_attempt().correlation_id = seconds
        await asyncio.sleep(seconds)

    async def main():
        slow = asyncio.create_task(send(600))
        await (await send.propose(0.01)).execute()
        slow.cancel()
        await asyncio.wait([slow])

    asyncio.run(main())
    assert answers(butfor_spans) == [("ok", "committed"), ("error", "unknown")]
    assert [s["butfor.execution.correlation_id"] for s in butfor_spans.all(stage="execute")] == [
        "0.01",
        "600",
    ]


def test_a_method_is_an_action_whose_self_is_no_argument(butfor_spans):
    class Desk:
        @butfor.action
        def close(self, ticket):
            return self, ticket

    desk = Desk()
    assert desk.close(7) == (desk, 7)
    assert butfor_spans.one(stage="intent")["butfor.action.arguments"] == {"ticket": 7}
    with Desk.close.resume(Desk.close.propose(desk, 8).token(), self=desk) as run:
        assert run.execute() == (desk, 8)


def test_a_run_executed_during_another_task_stays_in_its_own(butfor_spans):
    with butfor.task(task_id="own"):
        run = Payments().action().propose("A-1", "1")
    with butfor.task("other", task_id="other") as other:
        run.execute()
    execute = butfor_spans.one(stage="execute")
    assert (execute["butfor.task.id"], execute.links) == ("own", [butfor_spans.one("issue_refund").span_id])
    assert execute.trace_id != other.trace_id


class Speed(enum.Enum):
    FAST = "fast"


class Payee(pydantic.BaseModel):
    name: str


@dataclasses.dataclass
class Line:
    price: Decimal


def test_a_token_brings_typed_arguments_back():
    @butfor.action
    def order(due: date | None, speed: Speed, payee: Payee, lines: list[Line], number: int, note):
        return due, speed, payee, lines, number, note

    given = date(2030, 1, 2), Speed.FAST, Payee(name="Åsa"), [Line(Decimal("1.10"))], 2**70, None
    with order.resume(order.propose(*given).token().encode()) as run:
        assert run.execute() == given


def test_a_resumed_escalation_runs_only_once_approved(butfor_spans):
    payments = Payments()
    issue_refund = payments.action()
    proposed = issue_refund.propose("A-1", "500")
    with issue_refund.resume(proposed.token()) as run:
        with pytest.raises(butfor.ApprovalRequired):
            run.execute()
        run.deny(approver="omar")
        with pytest.raises(butfor.ActionDenied):
            run.execute()
        run.approve("checked", approver="maria")
        run.execute()
    assert payments.keys == [proposed.idempotency_key]


@pytest.mark.parametrize("spoil", [lambda t: t[:-30], lambda t: "", lambda t: None, lambda t: butfor.token()])
def test_a_bad_token_resumes_no_action(spoil):
    issue_refund = Payments().action()
    with (
        pytest.raises(butfor.BadTokenError),
        issue_refund.resume(spoil(issue_refund.propose("A", "1").token())),
    ):
        pass


async def _async_policy(proposal):
    return True


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"withhold": ["ibna"]}, "no argument 'ibna'"),
        ({"keys": ["ordre"]}, "no argument 'ordre'"),
        ({"effect": "reed"}, "is read or write"),
        ({"polcy": limit}, "no option 'polcy'"),
        ({"policy": _async_policy}, "must be async"),
        ({"idempotency_key": str}, "needs a parameter idempotency_key"),
    ],
)
def test_a_mistake_in_the_declaration_is_named(options, message):
    with pytest.raises(TypeError, match=message):
        butfor.action(**options)(lambda order, iban: None)


def test_a_fault_in_describing_an_action_does_not_stop_it(butfor_spans, faults):
    issue_refund = Payments().action(expected=lambda a: a["missing"], receipt=lambda reply: reply["missing"])
    assert issue_refund("A-1", "1") == {"id": "re_1"}
    assert answers(butfor_spans) == [("ok", "committed")]
    assert "Butfor could not read an action's receipt." in faults()
