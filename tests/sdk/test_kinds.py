"""Each kind's fields, as the server shows them."""

from types import SimpleNamespace

import pytest

import butfor

EVERY_KIND = """
butfor.init(content_purpose="testing")
graph = {"a": [], "b": ["a"]}
with butfor.workflow("flow", tasks=graph, context={"shift": "night"}, earlier_runs=["r1"]) as run:
    butfor.task("b", description="Do b", status="done", depends_on=["a"], output="did").end()
    butfor.agent("clerk", role="r", persona="p", goal="g", delegated_by="boss", scope=["refund"]).end()
    butfor.plan("plan", id=2, goal="g", constraints=["c"], steps=["lookup"], replaces=1).end()
    butfor.reasoning("why", context="c", knowledge=["k"], rules=["r"], outcome="o").end()
    tool = butfor.tool("lookup", effect="read", version=2, configuration={"c": 1}, provider="erp")
    tool.set(call_id="c1")(lambda order: {"total": 5})("A-1")
    butfor.llm(
        "ask", model="gpt-4o", provider="openai", endpoint="https://api.example",
        parameters={"temperature": 0}, tools=[{"name": "lookup"}],
        messages=[{"role": "system", "content": "Be brief."}, "Hello"], reply="Hi",
        response_model="gpt-4o-2024-08-06", input_tokens=100, output_tokens=10, cached_input_tokens=40,
        finish_reason="stop", output_type="text", retries=1, base_model="gpt-4o",
        artifacts={"prompt.main": 12},
    ).end()
    butfor.embedding("embed", model="text-embedding-3-small", input_tokens=5).end()
    search = butfor.retrieval("handbook", filters={"f": 1}, index="rev-31", embedder="e5", reranker="bge")
    search(lambda query: [{"id": "d1", "score": 0.9, "content": "Refund in 30 days."}])("refunds")
    butfor.memory_read("m", revision=7, content={"bank": "A"}).end()
    butfor.memory_write(
        "m", revision=8, previous_revision=7, content={"bank": "B"}, proposed={"bank": "b"},
        validation="passed", retention_class="profile",
    ).end()
    check = butfor.guardrail(
        "pii", constraint="c", target="output", mode="enforcing", enforced="block", reason="r", version=3
    )
    check(lambda text: False)("words")
    judge = butfor.evaluation(
        "tone", case="c1", label="good", explanation="e", evaluator_version=2, rubric="r", judge_model="j"
    )
    judge(lambda text: 0.5)("words")
print(run.trace_id)
"""

FACTS = {
    "flow": ("workflow", {
        "workflow.tasks": [{"name": "a", "depends_on": []}, {"name": "b", "depends_on": ["a"]}],
        "workflow.context": {"shift": "night"},
        "workflow.earlier_runs": ["r1"],
    }),
    "b": ("task", {"task.description": "Do b", "task.status": "done", "task.depends_on": ["a"]}),
    "clerk": ("agent", {
        "agent.role": "r", "agent.persona": "p", "agent.goal": "g",
        "delegation.by": "boss", "delegation.scope": ["refund"],
    }),
    "plan": ("plan", {
        "plan.id": "2", "plan.goal": "g", "plan.constraints": ["c"],
        "plan.steps": [{"name": "lookup"}], "plan.replaces": "1",
    }),
    "why": ("reasoning", {
        "reasoning.context": "c", "reasoning.knowledge": ["k"], "reasoning.rules": ["r"],
        "reasoning.outcome": "o",
    }),
    "lookup": ("tool", {
        "action.effect": "read", "tool.version": "2", "tool.configuration": {"c": 1}, "tool.provider": "erp",
    }),
    "ask": ("llm", {"llm.endpoint": "https://api.example", "llm.retries": "1", "llm.base_model": "gpt-4o"}),
    "embed": ("embedding", {}),
    "handbook": ("retrieval", {"retrieval.filters": {"f": 1}}),
    "read memory": ("memory", {
        "memory.operation": "read", "memory.key": "m", "memory.revision": "7",
        "memory.content": {"bank": "A"},
    }),
    "write memory": ("memory", {
        "memory.operation": "write", "memory.key": "m", "memory.revision": "8",
        "memory.previous_revision": "7",
        "memory.content": {"bank": "B"}, "memory.proposed": {"bank": "b"},
        "memory.validation": "passed", "memory.retention_class": "profile",
    }),
    "pii": ("guardrail", {
        "guardrail.constraint": "c", "guardrail.target": "output", "guardrail.verdict": "fail",
        "guardrail.mode": "enforcing", "guardrail.enforced": "block", "guardrail.reason": "r",
    }),
    "tone": ("evaluation", {
        "evaluation.case": "c1", "evaluation.evaluator_version": "2",
        "evaluation.rubric": "r", "evaluation.judge_model": "j",
    }),
}  # fmt: skip


def own_facts(span):
    facts = span["details"] | span["evidence"]
    own = {name for name in facts if name.startswith("butfor.")} - {
        "butfor.content.purpose",
        "butfor.workflow",
    }
    return {name.removeprefix("butfor."): facts[name] for name in own}


def test_the_server_reads_every_field_of_every_kind(programs, server):
    trace_id = programs.run(EVERY_KIND)
    assert programs.log == ""
    assert server.get(f"/traces/{trace_id}")["workflow"] == "flow"
    rows = server.get(f"/traces/{trace_id}")["spans"]
    spans = {row["name"]: server.get(f"/traces/{trace_id}/spans/{row['span_id']}") for row in rows}
    assert {name: (span["kind"], own_facts(span)) for name, span in spans.items()} == FACTS

    call = {"name": "lookup", "call_id": "c1", "arguments": {"order": "A-1"}, "result": {"total": 5}}
    assert spans["lookup"]["tool"] == call
    ask = spans["ask"]
    said = [(message["role"], message["parts"][0]["content"]) for message in ask["messages"]]
    assert said == [("system", "Be brief."), ("user", "Hello"), ("assistant", "Hi")]
    assert ask["model"] == {"requested": "gpt-4o", "response": "gpt-4o-2024-08-06", "provider": "openai"}
    assert (ask["usage"]["input_tokens"], ask["usage"]["cached_input_tokens"]) == (100, 40)
    assert (ask["parameters"], ask["artifacts"]) == ({"temperature": 0}, {"prompt.main": "12"})
    assert [tool["name"] for tool in ask["tool_definitions"]] == ["lookup"]
    search = spans["handbook"]
    assert (search["input"], search["documents"][0]["content"]) == ("refunds", "Refund in 30 days.")
    assert search["artifacts"] == {
        "index.handbook": "rev-31",
        "embedder.handbook": "e5",
        "reranker.handbook": "bge",
    }
    assert spans["pii"]["artifacts"] == {"guardrail.pii": "3"}
    assert spans["tone"]["details"]["gen_ai.evaluation.score.value"] == "0.5"
    assert spans["tone"]["evidence"]["gen_ai.evaluation.explanation"] == "e"


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 40}},
        {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": SimpleNamespace(cached_tokens=40)},
        SimpleNamespace(input_tokens=60, output_tokens=7, cache_read_input_tokens=40),
    ],
    ids=["chat completions", "responses", "messages"],
)
def test_a_decorated_model_call_reads_the_usage_of_its_reply(butfor_spans, usage):
    butfor.llm(lambda: SimpleNamespace(model="m-1", usage=usage))()
    counts = [butfor_spans[0][f"gen_ai.usage.{n}_tokens"] for n in ("input", "output", "cache_read.input")]
    assert (counts, butfor_spans[0]["gen_ai.response.model"]) == ([100, 7, 40], "m-1")
