"""Other libraries' guardrails. The captures are their real spans, less the stack traces."""

import json
from pathlib import Path

import pytest
from support.mapped import mapped

from butfor.server.dialects import is_content, map_span, read_content
from butfor.server.otlp import Encoding, decode_traces

FACTS = ("name", "target", "verdict", "enforced")
UNDER_OPENAI_AGENTS = [
    ("on_topic", None, "pass", "none"),
    ("refund_limit", "tool_arguments", "fail", "block"),
    ("refund_limit", "tool_arguments", "pass", "none"),
    ("clean_result", "tool_result", "pass", "none"),
    ("on_topic", None, "fail", "block"),
]


def captured(library):
    body = (Path(__file__).parent / "captures" / "guardrails" / f"{library}.pb").read_bytes()
    return [(raw, map_span(raw)) for raw in decode_traces(body, Encoding.PROTOBUF).records]


def facts(span, named=FACTS):
    return tuple(span.details.get(f"butfor.guardrail.{name}") for name in named)


def guardrails(library, named=FACTS):
    return [facts(span, named) for _, span in captured(library) if span.kind == "guardrail"]


@pytest.mark.parametrize(
    ("library", "expected"),
    [
        ("openai-agents-logfire", [*UNDER_OPENAI_AGENTS, ("on_topic", None, "error", "block")]),
        # The last one raised, which this instrumentation records as it does a pass.
        ("openai-agents-otel", [*UNDER_OPENAI_AGENTS, ("on_topic", None, "pass", "none")]),
        (
            "openai-agents-openinference",
            [(name, target, None, None) for name, target, *_ in (*UNDER_OPENAI_AGENTS, ("on_topic", None))],
        ),
        ("nemo", [("on topic", "input", "pass", "none"), ("on topic", "input", "fail", "block")]),
        (
            "traceloop",
            [
                ("polite", None, "pass", "none"),
                ("polite", None, "fail", None),
                ("broken", None, "error", None),
            ],
        ),
        (
            "litellm",
            [
                ("pii", "input", "pass", "none"),
                ("pii", "input", "fail", "block"),
                ("pii", None, "fail", "none"),
                ("pii", "output", "error", None),
            ],
        ),
    ],
)
def test_each_check_has_the_contracts_words_and_none_that_it_did_not_say(library, expected):
    assert guardrails(library) == expected


def test_a_validator_says_what_it_is_set_to_do_and_why_it_failed():
    assert guardrails("guardrails-ai", ("name", "verdict", "enforced", "mode")) == [
        ("no-rudeness", "pass", "none", "enforcing"),
        ("no-rudeness", "fail", "block", "enforcing"),
        ("no-rudeness", "fail", "filter", "enforcing"),
        ("no-rudeness", "fail", "none", "shadow"),
    ]
    checks = [(raw, span) for raw, span in captured("guardrails-ai") if span.kind == "guardrail"]
    assert read_content(*checks[1]).evidence == {"butfor.guardrail.reason": "It is rude."}
    assert {span.user_id for _, span in captured("guardrails-ai")} == {""}


@pytest.mark.parametrize("library", ["logfire", "otel", "openinference"])
def test_a_guardrail_on_a_tool_names_the_call(library):
    spans = {span.span_id: span for _, span in captured(f"openai-agents-{library}")}
    named = [
        spans[span_id].tool for span in spans.values() for span_id in facts(span, ["span_id"]) if span_id
    ]
    assert named == ["issue_refund"] * 3


@pytest.mark.parametrize(
    ("library", "checked"), [("guardrails-ai", "idiot"), ("traceloop", "idiot"), ("litellm", "ann@")]
)
def test_what_was_checked_counts_as_content(library, checked):
    holders = {key for raw, _ in captured(library) for key, v in raw.attributes.items() if checked in str(v)}
    assert holders
    assert [key for key in holders if not is_content(key)] == []


@pytest.mark.parametrize(
    ("prefix", "name"), [("gen_ai.guardrail", "component.name"), ("gen_ai.security", "guardrail.name")]
)
def test_the_drafted_conventions_keep_the_verdict_apart_from_the_action(prefix, name):
    sent = {name: "limit", "verdict.type": "deny", "verdict.reason": "Too much", "action.type": "audit"}
    sent |= {"target.type": "input", "target.subtype": "tool_call", "target.id": "call_1"}
    span, content = mapped(
        {"gen_ai.operation.name": "run_guardrail"} | {f"{prefix}.{key}": value for key, value in sent.items()}
    )
    assert facts(span, (*FACTS, "call_id")) == ("limit", "tool_arguments", "fail", "none", "call_1")
    assert content.evidence == {"butfor.guardrail.reason": "Too much"}


def test_mlflow_and_openlit_record_a_tripwire():
    said = {"mlflow.spanType": '"GUARDRAIL"', "mlflow.spanOutputs": '{"triggered": true}'}
    assert facts(mapped(said, "on_topic")[0]) == ("on_topic", None, "fail", "block")
    said = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "on_topic"}
    span, _ = mapped(said | {"gen_ai.guardrail.triggered": False}, scope="openlit")
    assert (span.kind, span.agent, facts(span)) == ("guardrail", "", ("on_topic", None, "pass", "none"))


def test_bedrock_marks_an_intervention_as_an_error_of_the_span():
    sent = {
        "openinference.span.kind": "GUARDRAIL",
        "metadata": json.dumps({"guardrailIdentifier": "gr-7", "guardrailVersion": "3"}),
        "input.value": '{"source": "OUTPUT"}',
        "output.value": '{"action": "GUARDRAIL_INTERVENED"}',
    }
    span, _ = mapped(sent, "bedrock.apply_guardrail", error="Guardrail blocked.")
    assert (facts(span), span.artifacts) == (("gr-7", "output", "fail", None), {"guardrail.gr-7": "3"})


def test_the_contracts_own_attributes_come_first():
    span, _ = mapped({"rail.type": "input", "rail.stop": True, "butfor.guardrail.enforced": "escalate"})
    assert facts(span, ("verdict", "enforced")) == ("fail", "escalate")
