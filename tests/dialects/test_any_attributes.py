"""No attribute of any type makes the mapping fail, or log a failure."""

import json
import logging
from contextlib import contextmanager
from dataclasses import asdict, replace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.mapped import CAPTURES, captured_spans, raw, run_of

from butfor.server.dialects.registry import DIALECTS

NAMES = sorted(
    {
        name.rstrip("*")
        for dialect in DIALECTS
        for table in (dialect.texts, dialect.counts, dialect.details, {"": dialect.markers + dialect.content})
        for names in table.values()
        for name in names
    }
)
FIELDS = [
    "role",
    "type",
    "content",
    "parts",
    "text",
    "id",
    "name",
    "arguments",
    "function",
    "tool_calls",
    "messages",
    "message",
    "choices",
    "generations",
    "lc",
    "kwargs",
    "args",
    "data",
    "input",
    "output",
    "inputs",
    "input_str",
    "usage",
    "total",
    "input_tokens",
    "value",
    "response",
    "result",
    "metadata",
    "documents",
    "score",
    "tools",
    "source",
    "url",
    "model",
    "replies",
    "meta",
    "tool_call",
    "toolResult",
    "system",
    "config",
    "properties",
]
WORDS = [
    "tool",
    "user",
    "assistant",
    "system",
    "ai",
    "text",
    "tool_call",
    "tool_call_response",
    "function",
    "image",
    "reasoning",
    "chat",
    "execute_tool",
    "LLM",
    "TOOL",
    "RETRIEVER",
    "generation",
    "retriever",
    "llm",
    "tools/call",
    "ai.toolCall",
    "ERROR",
    "log",
]

scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(max_size=8),
    st.sampled_from([*WORDS, "NaN", "1e999", "{", "{'a': {1}}", '"', "²"]),
)
structures = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=4),
    max_leaves=12,
)
values = structures | structures.map(json.dumps)
attributes = st.dictionaries(st.sampled_from(NAMES) | st.text(max_size=8), values, max_size=8)
event_names = st.sampled_from(
    ["exception", "gen_ai.choice", "gen_ai.tool.message", "gen_ai.client.inference.operation.details"]
)
events = st.lists(st.tuples(event_names, attributes, values), max_size=2)
thorough = settings(max_examples=250, deadline=None, database=None, suppress_health_check=list(HealthCheck))


@contextmanager
def no_logged_failure():
    class Reraise(logging.Handler):
        def emit(self, record):
            raise record.exc_info[1]

    logger, handler = logging.getLogger("butfor.server.dialects"), Reraise()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def assert_well_formed(*spans):
    with no_logged_failure():
        run = run_of(*spans)
    for node in run.trace.nodes:
        span = node.span
        texts = [span.name, span.error, span.agent, span.tool, span.session_id, span.user_id, span.provider]
        texts += [span.requested_model, span.response_model, span.response_id, span.tool_call_id]
        texts += [*span.details.values(), *span.keys.values(), *span.artifacts.values()]
        assert all(isinstance(text, str) for text in texts)
        assert all(0 <= count < 2**40 for count in (asdict(span.tokens).values() if span.tokens else ()))
    assert {turn.role for turn in run.turns} <= {"system", "user", "assistant", "tool"}
    shown = [*map(asdict, run.contents.values()), asdict(run.trace), run.previews]
    json.dumps(shown, allow_nan=False, ensure_ascii=False).encode()


@thorough
@given(attributes, events, st.sampled_from(["", "logfire", "logfire.openai_agents", "strands", "litellm"]))
def test_arbitrary_attributes(attributes, events, scope):
    assert_well_formed(raw(attributes, scope=scope, events=events))


def damaged(value, draw):
    """The value with one thing in it, at any depth and inside JSON too, replaced."""
    if isinstance(value, str) and value.startswith(('{"', "[{", '["')):
        try:
            return json.dumps(damaged(json.loads(value), draw))
        except ValueError:
            return value[: len(value) // 2]
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 4)) == 4:
        return draw(values)
    copy = value.copy()
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[place] = damaged(value[place], draw)
    return copy


@thorough
@given(st.sampled_from(CAPTURES), st.data())
def test_real_spans_with_damaged_attributes(capture, data):
    spans = []
    for span in captured_spans(capture)[:4]:
        sent = dict(span.attributes)
        for key in data.draw(st.lists(st.sampled_from(list(sent) or [""]), max_size=6)):
            sent[key] = damaged(sent.get(key), data.draw)
        spans.append(replace(span, trace_id="t", attributes=sent))
    assert_well_formed(*spans)
