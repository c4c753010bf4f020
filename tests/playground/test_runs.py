from contextlib import closing

import pytest
from judges.test_providers import until
from support.judge import KEY, MODEL, OTHER_MODEL
from support.spans import TestSpan, chat, say, tool, unique

from butfor.client import ButforError, NotFoundError

FIND = {"name": "find_order", "input_schema": {"type": "object"}}


def test_an_answer_streams_and_is_priced_and_counted(bench, judge):
    bench.admin.put(f"/prices/{MODEL}", {"input": 2, "output": 10})
    mark = unique("mark")
    events = bench.client.playground.stream("{{mark}} \u2028model:hold", variables={"mark": mark})
    assert next(events)["text"] == MODEL
    judge.streams_about(mark)[0].released.set()
    *pieces, last = events
    answer = last["answer"]
    assert answer["text"] == MODEL + "".join(piece["text"] for piece in pieces)
    assert answer["text"] == f"{MODEL} heard: {mark} \u2028model:hold"
    assert (answer["input_tokens"], answer["output_tokens"], answer["cost"]) == (1000, 100, 0.003)
    assert 0 < answer["first_token_ms"] < answer["duration_ms"]
    assert [(line["purpose"], line["usd"]) for line in bench.client.judges.spend()["lines"]] == [
        ("playground", 0.003)
    ]


def test_a_tool_is_called_and_its_result_continues_the_conversation(bench, judge):
    prompt = {"text": "call:find_order", "tools": [FIND], "model": OTHER_MODEL}
    [asked] = bench.client.playground.run(prompt)["tool_calls"]
    assert asked == {"id": "call_find_order", "name": "find_order", "arguments": '{"order": "A-1"}'}
    call = {"id": asked["id"], "type": "function", "function": {"name": "find_order", "arguments": "{}"}}
    result = unique("{{kettle}}")
    then = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": asked["id"], "content": result},
    ]
    assert bench.client.playground.run(prompt, continuation=then)["text"] == f"{OTHER_MODEL} heard: {result}"
    assert judge.streams_about(result)[0].request["messages"][1:] == [then[0] | {"content": None}, then[1]]


def test_hanging_up_ends_the_call_to_the_endpoint(bench, judge):
    mark = unique("mark")
    with closing(bench.client.playground.stream(f"{mark} model:hold")) as events:
        next(events)
    until(lambda: judge.streams_about(mark)[0].was_hung_up_on)
    assert bench.client.judges.spend()["unpriced_tokens"] > 2048


def test_mistakes_and_failures_are_named_and_hold_no_key(bench):
    def refusal(*arguments):
        with pytest.raises(ButforError) as raised:
            bench.client.playground.run(*arguments)
        return str(raised.value)

    assert refusal("Hi {{who}}") == "No value was given for the variable “who”."
    assert refusal("Hi", "gpt-9").startswith("No model is named “gpt-9”.")
    assert refusal({"text": "Hi", "model": "gpt-9"}).startswith("No model is named “gpt-9”.")
    assert "max_tokens must be a whole number" in refusal({"text": "Hi", "parameters": {"max_tokens": -1}})
    assert refusal("model:no-quota", OTHER_MODEL) == (
        f"{OTHER_MODEL} (provider default): "
        "The model endpoint is limiting requests (429): “You exceeded your quota.”"
    )
    for fault in ("echo-key", "break"):
        reply = bench.admin.request("POST", "/playground/runs", {"prompt": {"text": f"model:{fault}"}})
        assert "[REDACTED]" in reply.text and KEY[:9] not in reply.text.replace(MODEL, "")
    assert (
        bench.admin.request("POST", "/playground/runs", {"prompt": {"text": "Hi"}, "url": "x"}).status_code
        == 400
    )


def test_it_takes_the_whole_project_to_spend_and_a_tenant_opens_only_its_own_calls(bench):
    call = TestSpan("chat", chat([say("user", "Hi")], [say("assistant", "Hello")]))
    bench.project.caller("ingest", tenant="acme").send(call)
    acme, globex = (bench.project.caller("admin", tenant=tenant) for tenant in ("acme", "globex"))
    auditor, viewer = bench.project.caller("auditor"), bench.project.caller("viewer")
    opened = [one.request("GET", f"{call.path}/playground").status_code for one in (acme, globex, viewer)]
    assert opened == [200, 404, 403]
    for caller in (acme, auditor):
        assert caller.request("POST", "/playground/runs", {"prompt": {"text": "Hi"}}).status_code == 403


def test_a_recorded_call_opens_as_the_stored_prompt_with_its_values(bench):
    messages = [{"role": "system", "content": "Be {{tone}}."}, {"role": "user", "content": "Q: {{question}}"}]
    bench.client.prompts.save("support", messages=messages)
    asked = [say("system", "Be kind."), say("user", "Q: Where is {{it}}?")]
    call = TestSpan(
        "chat", chat(asked, [say("assistant", "Here.")]) | {"butfor.artifact.prompt.support": "1"}
    )
    bench.admin.send(
        call, lookup := call.child("find_order", tool("find_order", {"order": "A-1"}, "a kettle"))
    )
    opened = bench.client.playground.recorded_call(call.trace_id, call.span_id)
    assert (opened["messages"], opened["prompt_name"], opened["gaps"]) == (messages, "support", [])
    assert opened["variables"] == {"tone": "kind", "question": "Where is {{it}}?"}
    assert opened["tool_results"] == [
        {"name": "find_order", "arguments": {"order": "A-1"}, "result": "a kettle"}
    ]
    assert bench.client.playground.run(opened, MODEL)["text"].endswith("heard: Q: Where is {{it}}?")
    assert "heard: Q: Why?" in bench.butfor(
        "playground",
        "run",
        "--call",
        f"{call.trace_id}:{call.span_id}",
        "-m",
        MODEL,
        "--var",
        "question=Why?",
    )
    with pytest.raises(ButforError, match="of the kind “tool”"):
        bench.client.playground.recorded_call(call.trace_id, lookup.span_id)
    with pytest.raises(NotFoundError):
        bench.client.playground.recorded_call(call.trace_id, "0" * 16)


def test_the_command_compares_models_and_one_failing_does_not_stop_the_other(bench):
    bench.client.prompts.save("greet", text="Hi {{who}}", model="gpt-9")
    both = "-m", f"default:{OTHER_MODEL}", "-m", MODEL
    said = bench.butfor(
        "playground", "run", "greet", *both, "--var", f"who=model:refuse@{OTHER_MODEL}", status=3
    )
    assert f"{OTHER_MODEL} (provider default): " in said and "The context window is 8 tokens." in said
    assert f"{MODEL} heard: Hi" in said and "1,000 tokens in, 100 out" in said
    assert "offers no model “gpt-9”" in bench.butfor("playground", "run", "greet", status=3)
    assert OTHER_MODEL in bench.butfor("playground", "models")
