import pytest
from support.mapped import CAPTURES, captured_runs, captured_spans, raw, run_of
from support.spans import chat, tool


def call(name, tokens=(10, 2), response="", **options):
    sent = chat(tokens=tokens) | ({"gen_ai.response.id": response} if response else {})
    return raw(sent | options.pop("more", {}), name, **{"parent": "root"} | options)


def execution(name, tool_name="find", call_id="", **options):
    return raw(tool(tool_name, {}) | {"gen_ai.tool.call.id": call_id}, name, **{"parent": "root"} | options)


def under_root(*spans):
    return run_of(raw(name="root", at=(0, 1000)), *spans)


def test_three_layers_are_one_call_that_knows_what_each_does():
    run = under_root(
        call("framework", tokens=None, more={"butfor.artifact.prompt.main": "3"}),
        call("client", parent="framework", more={"gen_ai.usage.cache_read.input_tokens": 4}),
        raw(name="http", parent="client"),
        call("sdk", response="r1", parent="http"),
    )
    assert (run.duplicates, run.tokens) == ({"client": "framework", "sdk": "framework"}, (10, 2))
    span = run.span("framework")
    assert (span.response_id, span.tokens.cache_read, span.artifacts) == ("r1", 4, {"prompt.main": "3"})


def test_a_model_span_around_several_calls_is_no_call():
    run = under_root(
        call("wrapper", (30, 6)), call("a", parent="wrapper"), call("b", (20, 4), parent="wrapper")
    )
    assert ([span.span_id for span in run.standing("llm")], run.tokens) == (["a", "b"], (30, 6))


def test_a_refused_attempt_stands_beside_the_call_that_retried():
    run = under_root(
        call("client"),
        call("refused", None, parent="client", error="429", at=(0, 10)),
        call("answered", parent="client", at=(20, 90)),
    )
    assert (run.duplicates, run.tokens) == ({"answered": "client"}, (10, 2))
    assert [span.status for span in run.standing("llm")] == ["ok", "error"]


def test_a_call_inside_a_tool_inside_a_streamed_call_is_its_own():
    run = under_root(call("outer"), execution("tool", parent="outer"), call("inner", parent="tool"))
    assert (run.duplicates, run.tokens) == ({}, (20, 4))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"response": "r"}, {"response": "r"}),
        ({"response": "r", "scope": "a"}, {"response": "r", "scope": "b", "tokens": None}),
        ({"scope": "a"}, {"scope": "b", "response": "r"}),
        ({"scope": "a", "tokens": None}, {"scope": "b"}),
    ],
)
def test_siblings_that_record_one_call(first, second):
    run = under_root(call("one", at=(0, 100), **first), call("two", at=(1, 99), **second))
    assert (run.duplicates, run.tokens) == ({"two": "one"}, (10, 2))


def test_a_refusal_recorded_twice():
    run = under_root(*(call(scope, None, scope=scope, error="429") for scope in "ab"))
    assert run.duplicates == {"b": "a"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({"scope": "a", "response": "r1"}, {"scope": "b", "response": "r2"}),
        ({"scope": "a"}, {"scope": "b", "tokens": (11, 2)}),
        ({"scope": "a"}, {"scope": "b", "at": (200, 300)}),
        ({"response": "mock"}, {"response": "mock", "at": (200, 300)}),
    ],
)
def test_siblings_that_are_two_calls(first, second):
    assert under_root(call("one", **first), call("two", **second)).duplicates == {}


def test_parallel_equal_calls_each_recorded_twice():
    spans = [call(f"{scope}{n}", scope=scope, at=(n, 100 + n)) for n in range(5) for scope in "ab"]
    assert under_root(*spans).tokens == (50, 10)


def test_one_execution_in_framework_client_and_server():
    remote = {"mcp.method.name": "tools/call"}
    run = under_root(
        execution("framework", "orders_find"),
        raw(remote, "tools/call find", span_id="client", parent="framework"),
        raw(remote, "tools/call find", span_id="server", parent="client", error="gone"),
    )
    assert run.duplicates == {"client": "framework", "server": "framework"}
    assert (run.span("framework").status, run.span("framework").error) == ("error", "gone")


@pytest.mark.parametrize(
    "second",
    [
        {"tool_name": "refund", "parent": "one"},
        {"call_id": "c2", "parent": "one"},
        {"call_id": "c1", "at": (200, 300)},
        {},
    ],
)
def test_two_executions(second):
    assert under_root(execution("one", call_id="c1"), execution("two", **second)).duplicates == {}


def test_a_retried_write_is_never_hidden():
    attempts = [execution(name, "pay", parent="outer", at=(n, n + 1)) for n, name in enumerate("ab")]
    run = under_root(execution("outer", "pay"), *attempts)
    assert [span.span_id for span in run.standing("tool")] == ["a", "b"]


def test_one_execution_recorded_side_by_side():
    run = under_root(execution("one", call_id="c", scope="a"), execution("two", call_id="c", scope="b"))
    assert run.duplicates == {"two": "one"}


@pytest.mark.parametrize(
    ("other", "counted"),
    [
        ({"at": (5, 95)}, (10, 0)),
        ({"at": (0, 100)}, (10, 0)),
        ({"at": (2, 98), "parent": "lost"}, (10, 0)),
        ({"at": (20, 110), "resource": {"service.name": "gateway"}}, (10, 0)),
        ({"at": (500, 600)}, (10, 10)),
        ({"at": (5, 95), "scope": "framework"}, (10, 10)),
        ({"at": (5, 95), "tokens": (10, 3)}, (10, 10)),
    ],
)
def test_of_two_traces_with_one_response_exactly_one_counts_it(other, counted):
    ours = call("ours", response="r", scope="framework")
    theirs = call("theirs", response="r", **{"trace": "u", "parent": "", "scope": "client"} | other)
    assert (run_of(ours, twins=[theirs]).tokens[0], run_of(theirs, twins=[ours]).tokens[0]) == counted


def test_unrelated_runs_against_one_scripted_model_share_no_calls():
    strangers = [span for capture in CAPTURES[::4] for span in captured_spans(capture)]
    for capture in ("openinference-openai-bare", "traceloop-openai"):
        own = captured_runs(capture)[0]
        spans = [span for span in captured_spans(capture) if span.trace_id == own.trace.trace_id]
        assert run_of(*spans, twins=strangers).tokens == own.tokens != (0, 0)
