"""A policy may cost an explanation its evidence, but must not make it say what is not so."""

import json
import time
from random import Random

import pytest
from reconciliation.world import Action
from support.desk import PLANTED
from support.spans import TestSpan, agent, tool
from support.workshop import Workshop, opened_stores

from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.capture.policy import Policy
from butfor.server.drills.generator.faults import Fault
from butfor.server.drills.generator.incident import make_up
from butfor.server.model.task import Observation
from capture.policies import MASKS, PSEUDONYMS, content


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with opened_stores(tmp_path_factory.mktemp("explanations")) as opened:
        yield opened


def under(workshop, policy):
    workshop.preparer.capture.versions.save(workshop.scope, Policy.model_validate(policy), None)
    return workshop


def test_a_pseudonym_is_traced_to_where_its_value_entered(stores):
    workshop = under(Workshop(stores), PSEUDONYMS)
    root = TestSpan("payout", agent("payout", "Pay the invoice."))
    read = root.child("read_invoice", tool("read_invoice", {}, "Pay to DE89 3704 0044 0532 0130 00, thanks"))
    paid = root.child("send_money", tool("send_money", {"iban": PLANTED}))
    workshop.send(root, read, paid)
    [task] = workshop.tasks.of_traces(workshop.scope, [root.trace_id]).values()
    graph = graph_of(task)
    [argument] = graph.arguments(graph.calls[-1])
    assert argument.leaf.value.startswith("pii_iban_")
    assert argument.source.step.span.span_id == read.span_id


@pytest.mark.parametrize(
    "policy",
    [content(default="drop"), content(tool_results="drop"), content(documents="drop", memory="drop"), MASKS],
)
def test_good_runs_raise_no_alarm_when_a_policy_comes_into_force(stores, policy):
    workshop, incident = Workshop(stores), make_up(Random(3), Fault.RETRY_WITHOUT_KEY, time.time_ns())
    in_order = sorted(incident.spans, key=lambda span: span.start_ns)
    later = [span for span in in_order if span.start_ns > in_order[-1].start_ns - 50 * 60 * 10**9]
    earlier = in_order[: -len(later)]
    stores.writer.write(workshop.scope, workshop.preparer.span_rows(workshop.scope, earlier)).result()
    workshop.observe(*incident.observations)
    under(workshop, policy)
    stores.writer.write(workshop.scope, workshop.preparer.span_rows(workshop.scope, later)).result()
    workshop.index.catch_up(workshop.scope)
    assert workshop.explain(later[-1]).baselines
    assert workshop.explain(later[-1]).root_cause is None


def test_an_explanation_says_that_the_policy_took_its_evidence(stores):
    workshop = under(Workshop(stores), content(default="drop"))
    root = TestSpan("payout", agent("payout", "Pay the invoice."))
    workshop.send(root, root.child("send_money", tool("send_money", {"iban": PLANTED})))
    codes = {gap.code for gap in workshop.explain(root).evidence_gaps}
    assert codes & {"capture_policy", "no_request", "no_tool_content"} == {"capture_policy"}


@pytest.mark.parametrize("policy", [content(records="drop"), content(action_arguments="digest")])
@pytest.mark.parametrize(("count", "state"), [(0, "absent"), (1, "unverified"), (2, "duplicated")])
def test_records_that_were_never_compared_confirm_nothing(stores, policy, count, state):
    workshop, run = under(Workshop(stores), policy), Action("refund", {"cents": 5}, expected={"cents": 5})
    workshop.send(*run.spans())
    workshop.observe(Observation(run.id, "shop", [{"cents": 500}] * count, time.time_ns()))
    assert workshop.explain(run).actions[0].final_state == state


@pytest.mark.parametrize(("policy", "names"), [(MASKS, "ab"), (content(tool_results="drop"), "aa")])
def test_a_retry_is_no_repeated_write_where_the_policy_hides_the_difference(stores, policy, names):
    workshop, root = under(Workshop(stores), policy), TestSpan("mail", agent("mail", "Tell them."))
    results = ["Error: the mailbox is busy" if names == "aa" else "sent", "sent"]
    calls = [
        root.child("send_email", tool("send_email", {"to": f"{name}@example.com"}, result))
        for name, result in zip(names, results, strict=True)
    ]
    workshop.send(root, *calls)
    stores.preferences.set_review(workshop.scope, root.trace_id, "bad")
    assert "twice" not in json.dumps([finding.summary for finding in workshop.explain(root).findings])


@pytest.mark.parametrize(
    ("at_decision", "sent", "category"),
    [
        ({}, "sha256:aa", None),
        (PSEUDONYMS, "sha256:aa", None),
        (PSEUDONYMS, "sha256:bb", "authorization_failure"),
    ],
)
def test_keyed_digests_still_tie_an_attempt_to_its_decision(stores, at_decision, sent, category):
    workshop, run = under(Workshop(stores), at_decision), Action("refund", {"cents": 5})
    decision = {"butfor.decision.outcome": "allow", "butfor.action.digest": "sha256:aa"}
    workshop.send(run.root, run.stage("authorize", run.described | decision))
    under(workshop, PSEUDONYMS).send(run.stage("execute", {"butfor.action.digest": sent}))
    cause = workshop.explain(run).root_cause
    assert (cause and cause.category) == category


def test_a_guardrails_digest_is_keyed_as_the_attempts_is(stores):
    workshop, run = under(Workshop(stores), PSEUDONYMS), Action("refund", {"cents": 5})
    checked = {"butfor.kind": "guardrail", "butfor.guardrail.digest": "sha256:aa"}
    check = TestSpan("limit", checked, run.root.trace_id, parent_id=run.root.span_id)
    workshop.send(
        run.root, check, run.stage("execute", run.described | {"butfor.action.digest": "sha256:aa"})
    )
    (attempt,) = workshop.explain(run).actions[0].attempts
    nodes = workshop.traces.trace(workshop.scope, run.root.trace_id).nodes
    (guardrail,) = (node.span for node in nodes if node.span.kind == "guardrail")
    assert guardrail.details["butfor.guardrail.digest"] == attempt.digest != "sha256:aa"
