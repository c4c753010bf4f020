import json

import pytest
from support.mixed_traffic import guardrail, memory
from support.spans import TestSpan, agent, chat, tool, trace_request

from butfor.server import otlp
from butfor.server.analysis.effects import ToolEffects
from butfor.server.dialects import map_span
from butfor.server.sampling import grounds
from butfor.server.store.sampling_facts import Outcome, Pace

ACTION = {"butfor.kind": "action", "butfor.action.id": "a-1", "butfor.action.name": "refund"}
FINISH = "gen_ai.response.finish_reasons"
DECLARED = ToolEffects({"get_ticket": "write", "send_query": "read"})


def reasons(found):
    return [ground.reason for ground in grounds.in_order(found)]


def of_spans(*spans):
    raws = otlp.decode_traces(json.dumps(trace_request(spans)).encode(), otlp.Encoding.JSON).records
    return reasons(grounds.of_spans(list(map(map_span, raws)), DECLARED))


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (chat(), []),
        (tool("get_order", {}), []),
        (tool("send_query", {}), []),
        (tool("cancel_order", {}), ["write"]),
        (tool("get_ticket", {}), ["write"]),
        (tool("get_label", {}) | {"butfor.action.effect": "write"}, ["write"]),
        (tool("zendesk", {}), ["unknown_effect"]),
        (tool("transfer_to_human_agents", {}), ["escalation"]),
        (tool("escalateTicket", {}), ["escalation", "unknown_effect"]),
        (tool("transfer_to_billing_agent", {}), []),
        (tool("get_escalation_policy", {}), []),
        (chat() | {FINISH: ["length"]}, []),
        (chat() | {FINISH: ["content-filter"]}, ["guardrail"]),
        (chat() | {FINISH: ["SAFETY"]}, ["guardrail"]),
        (chat() | {FINISH: ["error"]}, ["error"]),
        (ACTION, ["write"]),
        (ACTION | {"butfor.action.effect": "read"}, ["action"]),
        (ACTION | {"butfor.decision.outcome": "deny"}, ["denial", "write"]),
        (ACTION | {"butfor.decision.outcome": "escalate"}, ["escalation", "write"]),
        (ACTION | {"butfor.execution.outcome": "unknown"}, ["ambiguous", "write"]),
        (memory("read", "prefs", "1"), []),
        (memory("write", "prefs", "1"), ["memory_write"]),
        ({"butfor.kind": "memory"}, ["memory_write"]),
        (guardrail("pass"), []),
        (guardrail("pass") | {"butfor.guardrail.enforced": "filter"}, ["guardrail"]),
        (guardrail("pass") | {"butfor.guardrail.action_id": "a-1"}, ["action"]),
        (guardrail("fail"), ["guardrail"]),
        (guardrail("error"), ["guardrail"]),
        (guardrail("fail") | {"butfor.guardrail.enforced": "escalate"}, ["escalation", "guardrail"]),
        ({"butfor.kind": "guardrail"}, ["guardrail"]),
        ({"butfor.kind": "evaluation", "gen_ai.evaluation.score.label": "Pass"}, []),
        ({"butfor.kind": "evaluation", "gen_ai.evaluation.score.label": "fail"}, ["failed_evaluation"]),
        ({"butfor.kind": "evaluation", "gen_ai.evaluation.score.value": 0.4}, ["failed_evaluation"]),
    ],
)
def test_what_a_step_is_kept_for(attributes, expected):
    root = TestSpan("desk", agent("desk"))
    assert of_spans(root, root.child("step", attributes)) == expected


def test_an_error_counts_although_the_run_recovered():
    root = TestSpan("desk", agent("desk"))
    assert of_spans(root, root.child("chat", chat(), error="429"), root.child("chat", chat())) == ["error"]


def test_a_trace_that_lacks_a_root_or_a_parent_is_unfinished():
    root = TestSpan("desk", agent("desk"))
    step = root.child("step")
    assert of_spans(step) == of_spans(root, step.child("chat", chat())) == ["unfinished"]
    step.parent_id = step.span_id
    assert of_spans(step) == ["unfinished"]


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        (Outcome(1), []),
        (None, ["unexplained"]),
        (Outcome(1, is_examined=False), ["unexplained"]),
        (Outcome(1, has_finding=True), ["finding"]),
        (Outcome(1, final_states=["confirmed"]), ["action"]),
        (Outcome(1, final_states=["confirmed", "pending"]), ["ambiguous"]),
        (Outcome(1, writes=["cancel_order"]), ["write"]),
        (Outcome(1, unknown_tools=["zendesk"]), ["unknown_effect"]),
    ],
)
def test_what_an_explanation_keeps_a_task_for(outcome, expected):
    assert reasons(grounds.of_outcome(outcome)) == expected


@pytest.mark.parametrize(
    ("duration_ms", "pace", "is_slow"),
    [
        (300, Pace(100, 300), False),
        (301, Pace(100, 300), True),
        (1001, Pace(100, 9000), True),
        (1000, Pace(100, 9000), False),
        (1, Pace(0, 5), False),
    ],
)
def test_slow_is_beyond_the_99th_percentile_or_ten_medians(duration_ms, pace, is_slow):
    assert any(grounds.of_duration(duration_ms, pace)) is is_slow


def test_the_sample_has_its_rate_and_lies_within_that_of_a_higher_rate():
    keys = [f"task-{number}" for number in range(20_000)]
    none, few, more, every = (
        {key for key in keys if grounds.is_in_sample(key, rate)} for rate in (0, 0.01, 0.1, 1)
    )
    assert (len(none), len(every)) == (0, len(keys))
    assert few < more
    assert (len(few), len(more)) == (pytest.approx(200, rel=0.2), pytest.approx(2000, rel=0.07))
