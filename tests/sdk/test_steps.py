import asyncio
import gc
import inspect
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import baggage, context, propagate, trace

import butfor


def parents(spans):
    names = {span.span_id: span.name for span in spans}
    return {span.name: names.get(span.parent_id) for span in spans}


def library_span(name="library"):
    trace.get_tracer("library").start_span(name).end()


def test_one_name_to_ignore_may_stand_bare(butfor_spans):
    butfor.tool("price", ignore="client")(lambda item, client: 12)("lamp", "private")
    assert butfor_spans.one("price")["gen_ai.tool.call.arguments"] == {"item": "lamp"}


def test_a_misspelt_context_field_or_claim_is_logged(butfor_spans, faults):
    with butfor.context(usr="u-17"), butfor.task("refund"):
        butfor.action("pay")(lambda: None)()
        butfor.claim("success")
    assert faults() == [
        "A context has no field 'usr'.",
        "A claim is succeeded, failed or pending. Butfor cannot check 'success'.",
    ]


def test_a_decorator_records_arguments_result_and_error(butfor_spans):
    class Shop:
        @butfor.tool(ignore=["client"])
        def price(self, item, *more, client=None, count=1):
            return {"lamp": 12}[item] * count

        @butfor.step(capture=False)
        @staticmethod
        def private(text):
            return text

    assert Shop().price("lamp", "red", client=object(), count=2) == 24
    with pytest.raises(KeyError):
        Shop().price("sofa")
    assert Shop().private("words") == "words"
    found, failed, private = butfor_spans
    assert found["gen_ai.tool.call.arguments"] == {"item": "lamp", "count": 2, "args": ["red"]}
    assert (found["gen_ai.tool.call.result"], found.error, failed.error) == ("24", None, "KeyError: 'sofa'")
    assert private.attributes == {"butfor.kind": "other"}


def test_input_is_recorded_as_it_was_before_the_function_changed_it(butfor_spans):
    butfor.step(lambda messages: messages.append("later"))(["first"])
    assert butfor_spans[0]["input.value"] == ["first"]


class Hostile:
    def __repr__(self):
        raise RuntimeError


def circular():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "recorded"),
    [
        (Hostile(), "<Hostile>"),
        (circular(), '["<...>"]'),
        ({1: float("nan"), (2,): {3}}, '{"1":"nan","[2]":[3]}'),
        (iter([1]), "<list_iterator>"),
        ("half \ud83d", "half \ufffd"),
        (2**80, str(2**80)),
    ],
    ids=range(6),
)
def test_any_value_passes_through(butfor_spans, value, recorded):
    assert butfor.step(lambda given: given)(value) is value
    assert butfor_spans[0].attributes["output.value"] == recorded


def test_a_wrong_field_is_logged_and_costs_nothing_else(butfor_spans, faults):
    with butfor.agent("support", rol="clerk", artifacts=3, goal="help") as step:
        step.set(keys=7)
    assert butfor_spans.one()["butfor.agent.goal"] == "help"
    assert faults()[0] == "A step of kind agent has no field 'rol'."


def test_without_init_everything_runs_and_context_still_works():
    with butfor.task(task_id="T-1") as step:
        assert list(step.set(status="open").event("began").stream("ab")) == ["a", "b"]
        token = butfor.token()
    with butfor.resume(token):
        assert butfor.current_task_id() == "T-1"
    assert (step.trace_id, butfor.current_task_id(), butfor.flush()) == (None, None, True)
    butfor.current_step().set(output="nowhere").end()


def test_parallel_coroutines_and_threads_keep_their_parents(butfor_spans):
    @butfor.tool
    async def fetch(name):
        await asyncio.sleep(0)
        await asyncio.to_thread(library_span, name)

    async def main():
        async with butfor.agent("agent"):
            await asyncio.gather(fetch("a"), fetch("b"))
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(butfor.bind(library_span), ["c", "d"]))

    assert inspect.iscoroutinefunction(fetch)
    asyncio.run(main())
    assert parents(butfor_spans) == {"agent": None, "fetch": "agent"} | dict.fromkeys(
        "ab", "fetch"
    ) | dict.fromkeys("cd", "agent")
    assert butfor_spans.one("a").parent_id != butfor_spans.one("b").parent_id


def test_a_generator_is_the_parent_of_its_own_work_only(butfor_spans):
    @butfor.step
    def words():
        with butfor.step("held open"):
            heard = yield "a"
            library_span("inside")
        try:
            yield heard
        except KeyError:
            yield "c"
        return "done"

    with butfor.step("reader"):
        stream = words()
        assert next(stream) == "a"
        library_span("between")
        assert (stream.send("b"), stream.throw(KeyError())) == ("b", "c")
        with pytest.raises(StopIteration, match="done"):
            next(stream)
    expected = {"reader": None, "words": "reader", "held open": "words", "inside": "held open"}
    assert parents(butfor_spans) == expected | {"between": "reader"}
    assert butfor_spans.one("words")["output.value"] == "abc"


def test_an_async_generator_may_be_read_by_several_coroutines_and_left_unfinished(butfor_spans):
    @butfor.llm
    async def words():
        try:
            for word in "abc":
                library_span(word)
                yield word
        finally:
            await asyncio.sleep(0)
            library_span("cleanup")

    async def main():
        stream = words()
        await asyncio.ensure_future(anext(stream))
        await asyncio.ensure_future(anext(stream))
        await stream.aclose()

    asyncio.run(main())
    assert parents(butfor_spans) == {"a": "words", "b": "words", "cleanup": "words", "words": None}
    assert butfor_spans.one("words").error is None
    assert "gen_ai.response.time_to_first_chunk" in butfor_spans.one("words")


def test_a_stream_keeps_its_step_open_until_it_is_read_fails_or_is_dropped(butfor_spans):
    def opened(name, chunks):
        with butfor.llm(name) as call:
            return call.stream(chunks)

    read, failing, dropped = opened("read", "ab"), opened("fails", map(int, "1x")), opened("dropped", "ab")
    assert len(butfor_spans) == 0
    assert (list(read), read.upper()) == (["a", "b"], "AB")
    with pytest.raises(ValueError, match="invalid literal"):
        list(failing)
    next(dropped)
    del dropped
    gc.collect()
    outcomes = [(span.name, span["output.value"], bool(span.error)) for span in butfor_spans]
    assert outcomes == [("read", "ab", False), ("fails", [1], True), ("dropped", "a", False)]


def test_an_async_stream_is_closed_with_its_block(butfor_spans):
    async def chunks():
        yield "a"
        yield "b"

    async def main():
        source = chunks()
        async with butfor.llm().stream(source) as stream:
            assert await anext(stream) == "a"
        assert [chunk async for chunk in source] == []

    asyncio.run(main())
    assert butfor_spans.one(kind="llm")["output.value"] == "a"


def test_an_abandoned_generator_does_not_disturb_whoever_collects_it(butfor_spans):
    def bare():
        with butfor.step("abandoned"):
            yield

    with butfor.step("first"):
        next(stream := bare())
    with butfor.step("second"):
        stream.close()
        library_span()
    assert parents(butfor_spans)["library"] == "second"


def test_context_reaches_other_libraries_spans(butfor_spans):
    stated = butfor.context(task_id="T-1", user=17, keys={"order": "A-1"}, artifacts={"prompt.main": 12})
    with stated, trace.get_tracer("library").start_as_current_span("outer"):
        library_span("inner")
    version = {"butfor.artifact.prompt.main": "12"}
    identity = {"butfor.task.id": "T-1", "user.id": "17", "butfor.key.order": "A-1"}
    assert [span.attributes for span in butfor_spans] == [version, version | identity]


def test_the_tasks_of_a_workflow_stay_one_task(butfor_spans):
    with butfor.workflow("onboarding"):
        butfor.task("verify").end()
        butfor.task("welcome").end()
    assert all("butfor.task.id" not in span for span in butfor_spans)


def test_another_task_or_a_detached_step_begins_a_linked_trace(butfor_spans):
    with butfor.task("batch", task_id="B", tenant="acme", keys={"day": "monday"}):
        butfor.task("job", task_id="J").end()
        subagent = butfor.agent("subagent", detached=True).start()
    subagent.end()
    job, batch, subagent = butfor_spans
    assert len({span.trace_id for span in butfor_spans}) == 3
    assert job.links == subagent.links == [batch.span_id]
    assert job.attributes == {"butfor.kind": "task", "butfor.task.id": "J", "butfor.tenant": "acme"}
    assert subagent["butfor.task.id"] == "B"


def test_a_token_carries_its_own_context_and_none_of_the_workers(butfor_spans):
    with butfor.task("ask", task_id="T-1") as step:
        step.set(user="u-17", keys={"order": "A-1"})
        token = butfor.token()
    with butfor.step("batch", tenant="other"), butfor.resume(token, "job"):
        library_span()
    ask, _, job, batch = butfor_spans
    assert (job.parent_id, job.links) == (None, [ask.span_id, batch.span_id])
    assert job.attributes == ask.attributes
    assert parents(butfor_spans)["library"] == "job"


@pytest.mark.parametrize("token", ["nonsense", "bf1.", "bf1.W10", "bf1.e30", b"\xff", 7])
def test_a_damaged_token_gives_a_new_task(butfor_spans, faults, token):
    with butfor.resume(token):
        assert butfor.current_task_id()
    assert butfor_spans.one(kind="task").links == []
    assert faults() == ["Butfor cannot resume a task. That is not a Butfor token, or it was cut short."]


def test_headers_carry_the_trace_and_task_and_baggage_gives_no_identity(butfor_spans):
    with butfor.task("caller", task_id="T 1", user="u-17", tenant="acme"):
        headers = butfor.headers()
    assert "acme" not in str(headers)
    forged = f"{headers['baggage']},butfor.tenant=bank,user.id=admin,butfor.principal=root"
    with butfor.from_headers({"Traceparent": headers["traceparent"], "Baggage": forged}):
        butfor.guardrail("served").end()
    assert parents(butfor_spans)["served"] == "caller"
    assert butfor_spans.one("served").attributes == {"butfor.kind": "guardrail", "butfor.task.id": "T 1"}


def test_instrumented_clients_and_servers_carry_the_task_unaided(butfor_spans):
    headers = {}
    with butfor.task(task_id="T-1"):
        propagate.inject(headers)
    attached = context.attach(baggage.set_baggage("butfor.tenant", "bank", propagate.extract(headers)))
    try:
        token = butfor.token()
    finally:
        context.detach(attached)
    butfor.resume(token).end()
    assert butfor_spans.one("resume").attributes == {"butfor.kind": "task", "butfor.task.id": "T-1"}
