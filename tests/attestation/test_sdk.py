import json
import queue
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

import butfor
from attestation.issuing import DECISION, IDENTITY, encoded
from butfor import ActionDenied, Decision, Proposal, Signer
from butfor.server.model.trust import REFUSALS

PAGE = (Path(__file__).parents[2] / "docs" / "verified.md").read_text()
SIGNER = Signer(Signer.new_key_pair()[0], iss="desk", audience="here")


@pytest.fixture
def sending(project, guarded, tmp_path):
    butfor.init("shop", url=guarded.url, key=project.agent.key, spool_dir=tmp_path)
    yield
    butfor.shutdown()


def explanation_of(project, task_id):
    assert butfor.flush()
    runs = [project.admin.get(f"/traces/{trace_id}") for trace_id in project.admin.search(task_id)]
    assert runs and [run["warnings"] for run in runs] == [[]] * len(runs)
    return runs, project.admin.get(f"/traces/{runs[0]['trace_id']}/explanation")


def over_http(proposal):
    return json.loads(json.dumps(proposal.to_json()))


def test_the_pages_examples_give_a_verified_task(project, sending):
    names = {f"{name}_private_key": key for name, key in project.private_keys.items()}
    names |= {"audience": project.audience, "queue": queue.SimpleQueue()}
    names["ask"] = lambda body: names["decide"](json.loads(json.dumps(body)))
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, names)
    runs, explanation = explanation_of(project, "ticket-881")
    marks = [(run[fact]["value"], run[fact]["verified"]) for run in runs for fact in ("tenant", "principal")]
    assert marks == [("acme", True), ("maria", True)] * 2
    allowed = explanation["account"]["allowed_by"]
    assert (allowed["text"], allowed["verified"]) == (
        "issue_refund was allowed by the refunds policy (version 8).",
        True,
    )
    assert explanation["findings"] == []


def test_the_page_lists_every_refusal():
    assert [code for code in REFUSALS if f"`{code}`" not in PAGE] == []


def test_a_persons_approval_of_withheld_arguments_days_later(project, sending):
    desk = Signer(project.private_keys["policy"], iss="policy", audience=project.audience)

    def escalating(proposal):
        of_a_later_release = over_http(proposal) | {"urgency": "high"}
        return Decision.signed(desk.decision(Proposal.from_json(of_a_later_release), Decision.escalate()))

    @butfor.action(policy=escalating, withhold=["iban"])
    def pay(iban: str, amount: Decimal, reference: int):
        return "paid"

    with butfor.task("payout", task_id="payout-7"):
        token = pay.propose("DE89370400440532013000", Decimal("12.50"), 2**70).token()
    with pay.resume(token, iban="DE89370400440532013000") as run:
        run.decide(
            Decision.signed(
                desk.decision(
                    Proposal.from_json(over_http(run.proposal)),
                    Decision.allow(approver="li"),
                )
            )
        )
        assert run.execute() == "paid"
    _, explanation = explanation_of(project, "payout-7")
    path = [
        (one["outcome"], one["approver"], one["verified"]) for one in explanation["actions"][0]["decisions"]
    ]
    assert path == [("escalate", None, True), ("allow", "li", True)]
    assert (explanation["findings"], explanation["account"]["allowed_by"]["verified"]) == ([], True)


def test_a_token_stays_within_its_task(butfor_spans):
    token = SIGNER.identity("t-1", tenant="acme")
    with butfor.context(attestation=token):
        headers = butfor.headers()
        butfor.step("own").end()
        butfor.task("other", task_id="t-2").end()
    with butfor.resume(None, "resumed", attestation=token):
        pass
    carried = {span.name: (span["butfor.task.id"], span.attributes.get(IDENTITY)) for span in butfor_spans}
    assert carried == {"own": ("t-1", token), "other": ("t-2", None), "resumed": ("t-1", token)}
    assert token not in str(headers)


def test_an_access_token_in_its_place_does_not_leave(butfor_spans, caplog):
    access = (
        f"{encoded({'alg': 'HS256', 'typ': 'JWT'})}.{encoded({'sub': 'maria', 'task_id': 't'})}.{'s' * 43}"
    )
    butfor.task("refund", attestation=access).end()
    assert butfor_spans.one()[IDENTITY].startswith("[REDACTED")
    assert "no identity token" in caplog.text


@pytest.mark.parametrize(
    "answer",
    [
        lambda proposal: "<html>Bad gateway</html>",
        lambda proposal: None,
        lambda proposal: SIGNER.identity("t-1", tenant="acme"),
        lambda proposal: SIGNER.decision(replace(proposal, action_id="act-other"), Decision.allow()),
    ],
)
def test_an_answer_that_is_not_this_actions_token_denies(butfor_spans, answer):
    @butfor.action(policy=lambda proposal: Decision.signed(answer(proposal)))
    def pay(cents: int):
        raise AssertionError("it ran")

    with pytest.raises(ActionDenied):
        pay(1)
    assert DECISION not in butfor_spans.one(stage="authorize").attributes


def test_the_signer_refuses_a_digest_of_other_arguments():
    proposal = butfor.action(lambda cents: None).propose(1_000_000).proposal
    with pytest.raises(ValueError, match="not that of its arguments"):
        SIGNER.decision(replace(proposal, arguments={"cents": 1}), Decision.allow())
    with pytest.raises(ValueError, match="a tenant or a principal"):
        SIGNER.identity("t-1")
    with pytest.raises(ValueError, match="not the text of a private key"):
        Signer(SIGNER.public_key, iss="desk", audience="here")


def test_a_policy_that_is_recorded_does_not_record_the_salt(butfor_spans):
    @butfor.step
    def limit(proposal):
        return True

    run = butfor.action("pay", policy=limit, withhold=["pin"])(lambda pin, cents: None).propose("1234", 5)
    assert run.proposal.salt and "action_id" in str(butfor_spans.one("limit").attributes)
    assert run.proposal.salt not in str([span.attributes for span in butfor_spans])
