import copy
import itertools

import pytest
from support.mapped import raw, run_of
from support.spans import agent, chat, tool

from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.pricing import PriceBook
from butfor.server.dialects import map_span


def usage(used, produced):
    return {"gen_ai.usage.input_tokens": used, "gen_ai.usage.output_tokens": produced}


def shape(run):
    return [(node.span.span_id, node.depth) for node in run.trace.nodes]


def warnings(run):
    return [warning.code for warning in run.trace.warnings]


def test_the_tree_is_the_same_in_any_order_of_arrival():
    spans = [
        raw(name="root", at=(5, 50)),
        raw(name="late", parent="root", at=(30, 90)),
        raw(name="early", parent="root", at=(10, 20)),
        raw(name="orphan", parent="lost", at=(0, 1)),
        raw(name="leaf", parent="early"),
    ]
    for order in itertools.permutations(spans):
        run = run_of(*order, order[0])
        assert shape(run) == [("root", 0), ("early", 1), ("leaf", 2), ("late", 1), ("orphan", 0)]
    assert (run.trace.name, run.trace.end_ns - run.trace.start_ns) == ("root", 100_000_000)
    assert warnings(run) == ["missing_parent"]


def test_loops_of_parents_lose_no_span():
    run = run_of(
        raw(name="leaf", parent="b", at=(0, 1)),
        raw(name="a", parent="b", at=(1, 2)),
        raw(name="b", parent="a", at=(2, 3)),
        raw(name="self", parent="self", at=(3, 4)),
    )
    assert shape(run) == [("b", 0), ("leaf", 1), ("a", 1), ("self", 0)]


@pytest.mark.parametrize(
    ("attributes", "tokens"), [(chat(tokens=(3, 1)), (3, 1)), (tool("find", {}), (0, 0))]
)
def test_a_chain_of_ten_thousand(attributes, tokens):
    run = run_of(*(raw(attributes, str(n), parent=str(n - 1) if n else "") for n in range(10_000)))
    assert (run.trace.nodes[-1].depth, run.tokens) == (9_999, tokens)
    assert set(run.duplicates.values()) == {"0"}


def test_the_spans_given_are_not_changed():
    outer, inner = (
        raw(chat(), "outer"),
        raw(chat(tokens=(3, 1)) | {"butfor.key.a": "1"}, "in", parent="outer"),
    )
    spans = [map_span(outer), map_span(inner)]
    before = copy.deepcopy(spans)
    assemble(spans, PriceBook([]))
    assert spans == before


def test_context_nearest_the_root_wins():
    run = run_of(
        raw({"butfor.key.order": "A"}, "root"),
        raw(name="first", parent="root", at=(1, 2)),
        raw({"session.id": "deep", "user.id": "u", "butfor.key.order": "B"}, "deep", parent="first"),
        raw({"session.id": "near", "butfor.key.cart": "C"}, "second", parent="root", at=(3, 4)),
    )
    assert (run.trace.session_id, run.trace.user_id) == ("near", "u")
    assert run.trace.keys == {"order": "A", "cart": "C"}


@pytest.mark.parametrize(
    ("root", "child", "workflow"),
    [
        (agent("helper"), {"butfor.workflow": "refund"}, "refund"),
        ({"gen_ai.workflow.name": "triage"}, agent("helper"), "triage"),
        (agent("Agent workflow"), agent("helper"), "helper"),
        ({"gen_ai.workflow.name": "Agent workflow"}, agent("helper"), "helper"),
        (agent("Agent workflow"), {}, "Agent workflow"),
        ({}, agent("helper"), "helper"),
        ({"openinference.span.kind": "CHAIN"}, agent("agent"), "root"),
        ({}, chat(), "root"),
        (agent("Crew_0b9d6c1e-2f4a-4c1b-9e57-3a8d5f60c712.kickoff"), {}, "Crew.kickoff"),
    ],
)
def test_workflow(root, child, workflow):
    assert run_of(raw(root, "root"), raw(child, parent="root")).trace.workflow == workflow


@pytest.mark.parametrize(
    ("root", "steps", "status"),
    [
        (None, ["boom", None], "ok"),
        ("boom", [None], "error"),
        (None, ["GraphInterrupt"], "paused"),
        ("GraphInterrupt", [], "paused"),
        (None, ["GraphInterrupt", None], "ok"),
        ("boom", ["GraphInterrupt"], "error"),
    ],
)
def test_status(root, steps, status):
    below = [
        raw(name="step", span_id=str(n), parent="root", at=(n, n + 1), error=e) for n, e in enumerate(steps)
    ]
    assert run_of(raw(name="root", error=root), *below).trace.status == status


@pytest.mark.parametrize(("errors", "status"), [(["boom", None], "ok"), ([None, "boom"], "error")])
def test_without_a_root_the_last_span_decides(errors, status):
    spans = [raw(name=str(n), parent="lost", at=(n, n + 1), error=error) for n, error in enumerate(errors)]
    assert run_of(*spans).trace.status == status


@pytest.mark.parametrize(("outcomes", "status"), [(["escalate"], "paused"), (["escalate", "deny"], "ok")])
def test_an_escalation_pauses_until_it_is_decided(outcomes, status):
    stage = {"butfor.action.id": "a", "butfor.action.stage": "authorize"}
    decisions = [
        raw(stage | {"butfor.decision.outcome": outcome}, outcome, parent="root", at=(n, n + 1))
        for n, outcome in enumerate(outcomes)
    ]
    assert run_of(raw(name="root"), *decisions).trace.status == status


def test_a_total_counts_only_where_its_calls_have_no_usage():
    run = run_of(
        raw(agent("lead") | usage(999, 99), "lead"),
        raw(agent("opaque") | usage(100, 10), "opaque", parent="lead"),
        raw(chat(), "silent", parent="opaque"),
        raw(name="step", parent="lead"),
        raw(chat(tokens=(20, 2)), "call", parent="step"),
    )
    assert run.tokens == (120, 12)
    assert {node.span.span_id for node in run.trace.nodes if node.usage} == {"opaque", "call"}


def test_an_embedding_does_not_stand_for_an_agents_total():
    run = run_of(
        raw(agent("lead") | usage(100, 10), "lead"),
        raw({"gen_ai.operation.name": "retrieval"} | usage(7, 0), "search", parent="lead"),
        raw({"gen_ai.operation.name": "embeddings"} | usage(7, 0), "embed", parent="search"),
    )
    assert run.tokens == (107, 10)


def test_an_unpriced_call_is_left_out_of_the_cost_and_named():
    root, unknown = raw(name="root"), raw(chat(tokens=(9, 1), model="own-7"), "b", parent="root")
    run = run_of(root, unknown, raw(chat(tokens=(1_000_000, 0)), "a", parent="root"))
    assert (run.trace.usage.cost, warnings(run)) == (pytest.approx(0.15), ["unpriced_call"])
    assert "own-7" in run.trace.warnings[0].message
    assert run_of(root, unknown).trace.usage.cost is None


def test_warnings():
    assert warnings(run_of(raw(chat(model="own-7"), error="429"))) == []
    assert warnings(run_of(raw(dropped=2))) == ["dropped_attributes"]
