"""What one trace shows of its agents, without a server."""

import json

import pytest
from support.mapped import CAPTURES, captured_runs, raw, run_of, truth_of
from support.releases import refund
from support.spans import agent, chat, say, tool

from butfor.contract.shapes.payloads import read_definitions
from butfor.server.analysis.makeup.agents import agents_of
from butfor.server.analysis.makeup.digests import plain_definition, schema_digest
from butfor.server.analysis.makeup.parts import bodies_to_read, makeups
from butfor.server.analysis.makeup.schema_changes import schema_changes
from butfor.server.analysis.makeup.stable_text import stable_text
from butfor.server.analysis.pricing import PriceBook
from butfor.server.dialects import map_span
from butfor.server.model.price import Price

# These record no schema, or only inside the repr of an object.
NO_SCHEMA = ("anthropic-native", "haystack-openinference", "mcp", "openinference-dspy", "otel-openai-v2")


def made_of(run):
    found = makeups(run.trace, run.contents)
    return {one.agent: {part.key: part for part in one.parts} for one in found}


def parts_of(capture):
    agents = (parts for run in captured_runs(capture) for parts in made_of(run).values())
    return {key: part for parts in agents for key, part in parts.items()}


@pytest.mark.parametrize("capture", CAPTURES)
def test_each_dialect_shows_its_model_and_schemas(capture):
    truth, parts = truth_of(capture), parts_of(capture)
    if truth["observable"]["llm_calls"] and truth["llm_calls"]:
        assert any(
            truth["llm_calls"][0]["requested_model"] in key for key in parts if key.startswith("model.")
        )
    for name in () if capture.startswith(NO_SCHEMA) else {call["name"] for call in truth["tool_calls"]}:
        assert parts[f"tool_schema.{name}"].version.startswith("sha256:")


def test_one_definition_and_one_prompt_have_one_digest_in_all_dialects():
    captures = ("agentops", "langfuse-openai", "litellm", "logfire-anthropic", "mlflow", "openlit-anthropic")
    captures += ("openinference-anthropic", "openinference-openai-responses", "otel-genai-openai-logs")
    for key in "tool_schema.issue_refund", "prompt.system":
        assert len({parts_of(capture)[key].version for capture in captures}) == 1
    langgraph = ("langfuse-langgraph", "langsmith", "openinference-langgraph", "traceloop-langgraph")
    assert len({parts_of(capture)["tool_schema.issue_refund"].version for capture in langgraph}) == 1


@pytest.mark.parametrize(
    ("capture", "agents"),
    [
        ("openinference-openai-agents-handoff", ["triage_agent", "support_agent"]),
        ("traceloop-langgraph-retriever", ["answer_ticket", "support_agent"]),
        ("haystack", ["support_agent"]),
        ("agentops", ["support_agent"]),
        ("langsmith", ["support_agent"]),
        ("openinference-llamaindex", ["support-agent"]),
        ("openinference-openai-bare", ["support-agent"]),
    ],
)
def test_the_agent_that_did_the_work_has_the_parts(capture, agents):
    found = made_of(captured_runs(capture)[0])
    assert list(found) == agents
    assert "tool_schema.issue_refund" in found[agents[-1]]


def test_a_model_has_one_name_whichever_of_its_names_was_recorded():
    snapshot = "gpt-4o-mini-2024-07-18"
    versions = {
        "openinference-openai": snapshot,
        "haystack": snapshot,  # records only the model that answered
        "openinference-openai-agents": snapshot,  # records that as the one asked for
        "logfire-openai-stream": "",  # records the one asked for as the one that answered
    }
    assert {capture: parts_of(capture)["model.gpt-4o-mini"].version for capture in versions} == versions


def test_neither_making_an_agent_nor_a_placeholder_is_an_agents_run():
    assert [list(made_of(run)) for run in captured_runs("traceloop-langgraph")] == [["support_agent"], []]
    run = run_of(
        raw(agent("OpenAI Agent"), "workflow"),
        raw(agent("desk"), "desk", parent="workflow"),
        raw(tool("pay", {}) | {"gen_ai.agent.name": "OpenAI Agent"}, "pay", parent="desk"),
    )
    assert {name: list(parts) for name, parts in made_of(run).items()} == {"desk": ["tool_schema.pay"]}


def test_an_mcp_server_is_a_toolkit():
    assert parts_of("mcp")["tool_schema.issue_refund"].facts["toolkit"] == "orders-mcp"
    assert "toolkit.orders-mcp" in parts_of("mcp")


def test_a_sub_agent_in_another_service_has_its_own_release():
    shop, bank = ({"service.name": name, "service.version": v} for name, v in (("shop", "1"), ("bank", "7")))
    run = run_of(
        raw({}, "request", resource=shop),
        raw(agent("desk") | {"butfor.agent.role": "triage"}, "desk", parent="request", resource=shop),
        raw(agent("payer"), "payer", parent="desk", resource=bank),
        raw(tool("pay", {}), "pay", parent="payer", resource=bank),
    )
    owners = {span_id: (one.agent, one.release) for span_id, one in agents_of(run.trace).items()}
    assert owners == {
        "request": ("desk", "1"),
        "desk": ("desk", "1"),
        "payer": ("payer", "7"),
        "pay": ("payer", "7"),
    }
    found = [(one.agent, one.role, one.parents, len(one.parts)) for one in makeups(run.trace, {})]
    assert found == [("desk", "triage", [], 0), ("payer", "", ["desk"], 1)]


def test_a_trace_with_no_agents_work_is_in_no_registry():
    assert made_of(run_of(raw({"http.route": "/healthz"}, "GET"))) == {}


def test_knowledge_bases_guardrails_and_artifacts():
    search = {"gen_ai.operation.name": "retrieval", "gen_ai.data_source.id": "faq"}
    check = {
        "butfor.kind": "guardrail",
        "butfor.guardrail.mode": "shadow",
        "butfor.artifact.guardrail.pii": "2",
    }
    run = run_of(
        raw(agent("desk") | {"butfor.artifact.flag.fast": "on"}, "desk"),
        raw(search, "search", parent="desk"),
        raw(search | {"butfor.artifact.index.manuals": "r9"}, "stated", parent="desk"),
        raw(
            {"openinference.span.kind": "RERANKER", "reranker.model_name": "rerank-3"}, "rank", parent="desk"
        ),
        raw(check, "pii", parent="desk"),
    )
    parts = made_of(run)["desk"]
    assert {key: part.version for key, part in parts.items()} == {
        "flag.fast": "on",
        "index.faq": "",
        "index.manuals": "r9",
        "reranker.rerank-3": "",
        "guardrail.pii": "2",
    }
    assert parts["guardrail.pii"].facts == {"mode": "shadow"}


def prompt_version(text, **attributes):
    return made_of(run_of(raw(chat([say("system", text)]) | attributes)))["shop"]["prompt.system"].version


def test_dates_and_the_runs_own_ids_make_no_new_version_but_a_number_does():
    template = "Today is {}. You serve {}. Refund up to ${}."
    days = ("2026-03-14", "Tuesday, March 3rd, 2026 at 9:30 AM", "2026-03-15T09:30:00.12+01:00", "3 May 2027")
    versions = {
        prompt_version(template.format(day, f"user-{at}", 100), **{"user.id": f"user-{at}"})
        for at, day in enumerate(days)
    }
    assert len(versions) == 1
    assert prompt_version(template.format(days[0], "user-1", 500), **{"user.id": "user-1"}) not in versions


def test_the_stable_part_of_a_prompt():
    people = ("Ada", "gold"), ("Bo Li", "free"), ("Cy", "trial")
    texts = [f"You serve {name}.\nPlan: {plan}\nBe kind." for name, plan in people]
    assert stable_text(texts) == "You serve ⟨…⟩.\nPlan: ⟨…⟩\nBe kind."


def test_a_long_run_is_not_read_whole():
    calls = [raw(chat(), "chat", span_id=str(n), parent="desk", at=(n, n + 1)) for n in range(300)]
    assert bodies_to_read(run_of(raw(agent("desk"), "desk"), *calls).trace) == {*"01234", "299", "desk"}


def test_wrappers_order_and_titles_make_no_new_digest():
    plain = refund("amount")
    amount, order = {"title": "Amount", "type": "NUMBER"}, {"type": "STRING"}
    schema = {
        "required": ["amount", "order"],
        "properties": {"amount": amount, "order": order},
        "type": "OBJECT",
    }
    named = {"name": "refund", "description": "Refund an order.\n  "}
    same = [
        {"type": "function", "function": plain},
        named | {"input_schema": json.dumps(plain["parameters"])},
        {"function_declarations": [named | {"parameters": schema}]},
    ]
    assert len(set(map(schema_digest, read_definitions([plain, *same])))) == 1
    others = read_definitions([plain, refund(), refund("amount", title={"type": "string"})])
    assert len(set(map(schema_digest, others))) == 3


def address(**properties):
    schema = refund(to={"$ref": "#/$defs/Address"})
    own = {"next": {"$ref": "#/$defs/Address"}} if properties.pop("loops", False) else {}
    schema["parameters"]["$defs"] = {"Address": {"type": "object", "properties": properties | own}}
    return schema


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (refund("amount"), refund(), ["`amount` became optional"]),
        (refund(), refund("why", why={"type": "string"}), ["`why` was added (string, required)"]),
        (refund(why={}), refund(), ["`why` was removed"]),
        (refund(), refund(amount={"type": "integer"}), ["`amount` is now integer, was number"]),
        (refund(), refund(amount={"type": "number", "maximum": 100}), ["`maximum` of `amount` is now 100"]),
        (
            refund(why={"enum": ["late", "lost"]}),
            refund(why={"enum": ["late", "broken"]}),
            ['`why` now also takes "broken"', '`why` no longer takes "lost"'],
        ),
        (
            refund(lines={"items": {"properties": {"sku": {}}}}),
            refund(lines={"items": {"properties": {"sku": {"description": "In capitals"}}}}),
            ["the description of `lines[].sku` changed"],
        ),
        (
            address(zip={"type": "integer"}),
            address(zip={"type": "string"}),
            ["`to.zip` is now string, was integer"],
        ),
        (address(loops=True), address(loops=True) | {"description": "Pay."}, ["its description changed"]),
    ],
)
def test_a_schemas_change_in_words(before, after, words):
    assert schema_changes(*map(plain_definition, read_definitions([before, after]))) == words


@pytest.mark.parametrize(
    ("provider", "requested", "answered", "dollars"),
    [
        ("openai", "ft:gpt-4o-mini:org::id", "", 0.3),
        ("", "ft:gpt-4o-mini-2024-07-18:acme:refunds:9a", "", 0.3),
        ("openai", "openai/ft:gpt-4o-2024-08-06:acme::9a", "", 3.75),
        ("openai", "ft:gpt-4o-mini:org::id", "gpt-4o-mini-2024-07-18", 0.3),
        ("azure", "my-deployment", "gpt-35-turbo-0125.ft-0e208c", 3),
        ("azure", "ft:o4-mini-2025-04-16:acme::9a", "", None),
        ("openai", "ft:gpt-4.1:acme::9a", "gpt-4.1", 7),
        ("openai", "gpt-4o-mini", "", 0.15),
    ],
)
def test_a_fine_tuned_model_never_has_its_base_models_price(provider, requested, answered, dollars):
    own = [Price("ft:gpt-4.1:*", 7, 0), *([Price("gpt-4.1", 1, 0)] if dollars == 7 else [])]
    sent = {"gen_ai.provider.name": provider, "gen_ai.response.model": answered}
    span = map_span(raw(chat(tokens=(100_000, 0), model=requested) | sent))
    assert PriceBook(own).cost(span) == (dollars and pytest.approx(dollars / 10))
