import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from support.spans import unique

import butfor

CHAT = [
    {"role": "system", "content": "You answer questions about refunds for {{shop}}."},
    {"placeholder": "history"},
    {"role": "user", "content": "{{question}}"},
]


@pytest.fixture
def stored(gateway, publish):
    """Each test words its prompts in its own way, as a process remembers all that it has rendered."""
    mark = unique("w")

    def fetch(name, text, **content):
        version = publish(f"{name}.{mark}", text=f"{text} ({mark})", **content)
        return butfor.prompt(f"{name}.{mark}", version=version)

    return fetch


@pytest.fixture
def used():
    with butfor.record_spans(content=False) as spans:
        prefix = "butfor.artifact.prompt."
        yield lambda: {
            span.name: sorted(
                f"{name.removeprefix(prefix).partition('.')[0]}@{version}"
                for name, version in span.attributes.items()
                if name.startswith(prefix)
            )
            for span in spans
        }


def foreign(name, *texts, operation="chat", reply=""):
    said = [{"role": "user", "parts": [{"type": "text", "content": text}]} for text in texts]
    with trace.get_tracer("library").start_as_current_span(name) as span:
        span.set_attributes({"gen_ai.operation.name": operation, "gen_ai.input.messages": json.dumps(said)})
        span.set_attribute("gen_ai.output.messages", reply)


def test_only_the_calls_that_were_given_a_prompt_get_it(stored, used):
    first, second = stored("a", 'Say "hi" to {{who}}.\nBe kind'), stored("b", "Sum up what {{who}} said")
    with butfor.agent("agent"):
        a, b = first.render(who="Åsa").text, second.render(who="Åsa").text
        foreign("unprompted", "What time is it?", reply=a)
        foreign("second", b)
        foreign("first", a)
        foreign("later turn", a, "And then?")
        foreign("both, added to", f"{a}\n\n{b}\n\nToday is Monday.")
        foreign("no model", a, operation="execute_tool")
        butfor.llm("own", messages=a).end()
        butfor.llm("own, unprompted").call(lambda text: None, "Hello")
        butfor.llm("own call").call(lambda **_: None, **second.render(who="Bo").openai())
    assert used() == {
        **{name: [] for name in ("agent", "unprompted", "no model", "own, unprompted")},
        **{name: ["a@1"] for name in ("first", "later turn", "own")},
        **{name: ["b@1"] for name in ("second", "own call")},
        "both, added to": ["a@1", "b@1"],
    }


def test_versions_and_prompts_that_share_words_are_told_apart(stored, used, publish):
    short = stored("a", "Answer in one plain sentence")
    words = short.render().text
    publish(short.name, text=f"{words} Never apologise.")
    longer, other_model = butfor.prompt(short.name), stored("a", "Answer in one plain sentence", model="m")
    outer, own_words = stored("outer", "Rules: {{rules}}"), stored("b", f"{words} And more")
    renderings = {"1": short.render(), "2": longer.render(), "3": other_model.render()}
    for name, rendering in renderings.items():
        foreign(name, rendering.text)
    foreign("composed", outer.render(rules=longer.render().text).text)
    foreign("shared wording", own_words.render().text)
    assert used() == {
        **{name: [f"a@{name}"] for name in renderings},
        "composed": ["a@2", "outer@1"],
        "shared wording": ["b@1"],
    }


def test_tasks_and_threads_keep_their_own_versions(stored, used):
    versions = [stored("a", "Reply to {{who}} in French", model=model) for model in ("m1", "m2")]
    other = stored("b", "Reply to {{who}} in Dutch")

    async def task(number):
        text = versions[number % 2].render(who="Ada").text
        await asyncio.sleep(0)
        foreign(f"task {number}", text)

    async def main():
        await asyncio.gather(*map(task, range(6)))

    asyncio.run(main())
    texts = [other.render(who=number).text for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(foreign, [f"job {n}" for n in range(200)], [*texts, *map(str, range(100))]))
    tasks = {f"task {n}": [f"a@{n % 2 + 1}"] for n in range(6)}
    assert used() == tasks | {f"job {n}": ["b@1"] if n < 100 else [] for n in range(200)}


def test_a_call_that_shows_no_input_gets_what_is_read_inside_or_declared_around_it(stored, used):
    prompt = stored("a", "Write a poem about {{topic}}")

    @butfor.llm
    def streamed(topic):
        yield from prompt.render(topic=topic).text.split()

    stream = streamed("rain")
    next(stream)
    foreign("while streaming")
    list(stream)
    rendered = prompt.render(topic="snow")
    butfor.llm("after rendering").end()
    with rendered, butfor.tool("tool"):
        foreign("declared")
    foreign("after the block")
    assert {name for name, prompts in used().items() if prompts} == {"streamed", "declared"}


def test_a_call_says_where_its_prompt_came_from(gateway, publish):
    publish(name := unique("desk"), messages=CHAT)
    values = {"shop": name, "history": [{"role": "assistant", "content": "Hi"}], "question": "Why?"}
    with butfor.record_spans() as spans:
        for options in ({"refresh": 30}, {"version": 1}, {"label": "canary", "fallback": CHAT}):
            butfor.llm(messages=butfor.prompt(name, **options).render(values).messages).end()
        foreign("only the question", "Why?", "Hi")
    said = [{k.removesuffix(f".{name}"): v for k, v in s.attributes.items() if name in k} for s in spans]
    assert [list(one.values()) for one in said] == [
        ["1", "server", "production", "30"],
        ["1", "server"],
        ["fallback", "fallback", "canary", "60"],
        [],
    ]
    assert list(said[0]) == [
        *("butfor.artifact.prompt", "butfor.prompt.source", "butfor.prompt.label", "butfor.prompt.refresh")
    ]
