"""Made-up traces of a support agent in the OpenInference conventions, as OTLP requests."""

import itertools
import json
import random
import re
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

BATCH_SPANS = 512  # as the OpenTelemetry SDKs send
ORDER = re.compile(r"B\d+-\d{6}")

_STOCK_SPANS = 40 * BATCH_SPANS
_STOCK_SEED = 99_999_999
_TIME = struct.Struct("<Q")
_TOOLS = ("find_order", "get_shipment", "read_policy", "issue_refund")
_INSTRUCTIONS = (
    "You answer the customers of a shop. Check each order first, and keep to the refund policy. " * 2
)


@dataclass
class Load:
    requests: list[bytes] = field(default_factory=list)
    spans: int = 0
    traces_by_order: dict[str, str] = field(default_factory=dict)


class _Author:
    """Invented words with the frequencies of real ones, so that they compress and index alike."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        sounds = [
            consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in ("a", "e", "i", "on", "ur")
        ]
        vocabulary = random.Random(0)
        lengths = [1] * 60 + [2] * 2000 + [3] * 18_000
        self.words = ["".join(vocabulary.choices(sounds, k=length)) for length in lengths]
        self._frequencies = list(itertools.accumulate(1 / rank for rank in range(2, len(self.words) + 2)))

    def text(self, fewest_words: int, most_words: int) -> str:
        count = self.random.randint(fewest_words, most_words)
        return " ".join(self.random.choices(self.words, cum_weights=self._frequencies, k=count))


def make_text(seed: int) -> Callable[[int], str]:
    """Gives texts of a number of characters."""
    author = _Author(seed)
    return lambda length: author.text(length // 2, length // 2)[:length]


def _model_call(author: _Author) -> dict[str, str | int]:
    prompt, reply = author.text(120, 520), author.text(40, 170)
    messages = {"input_messages.0": ("system", _INSTRUCTIONS), "input_messages.1": ("user", prompt)}
    attributes: dict[str, str | int] = {
        "openinference.span.kind": "LLM",
        "llm.provider": "openai",
        "llm.model_name": "gpt-4o-mini",
        "llm.token_count.prompt": len(prompt) // 4,
        "llm.token_count.completion": len(reply) // 4,
    }
    for place, (role, text) in (messages | {"output_messages.0": ("assistant", reply)}).items():
        attributes |= {f"llm.{place}.message.role": role, f"llm.{place}.message.content": text}
    return attributes


def _tool_call(author: _Author, name: str, order: str) -> dict[str, str | int]:
    return {
        "openinference.span.kind": "TOOL",
        "tool.name": name,
        "input.value": json.dumps({"order": order, "reason": author.text(8, 14)}),
        "output.value": json.dumps({"status": "ok", "details": author.text(10, 60)}),
    }


def _action(order: str) -> Iterator[tuple[str, dict[str, str | int]]]:
    action: dict[str, str | int] = {"butfor.action.id": f"act-{order}", "butfor.action.name": "issue_refund"}
    action["butfor.action.arguments"] = json.dumps({"order": order, "cents": 1250})
    decision = {"butfor.decision.id": f"dec-{order}", "butfor.decision.outcome": "allow"}
    answer = {"butfor.execution.outcome": "committed", "butfor.execution.receipt": f"re-{order}"}
    for stage, more in (("propose", {}), ("authorize", decision), ("execute", answer)):
        yield stage, action | {"butfor.action.stage": stage} | more


def _trace(author: _Author, order: str, start_ns: int, with_action: bool) -> list[Span]:
    trace_id, root_id = author.random.randbytes(16), author.random.randbytes(8)
    steps = []
    for name in _TOOLS:
        steps += [("chat", _model_call(author)), (name, _tool_call(author, name, order))]
    steps += _action(order) if with_action else ()
    conversation = {"input.value": f"{order} {author.text(20, 50)}", "output.value": author.text(30, 70)}
    steps += [("chat", _model_call(author)), ("support", {"openinference.span.kind": "AGENT"} | conversation)]
    person = author.random.randrange(2000)
    context = {"user.id": f"customer-{person}", "session.id": f"{order.partition('-')[0]}-visit-{person}"}
    spans = []
    for number, (name, attributes) in enumerate(steps):
        span = Span(trace_id=trace_id, span_id=author.random.randbytes(8), parent_span_id=root_id, name=name)
        span.start_time_unix_nano = start_ns + number * 10**9
        span.end_time_unix_nano = span.start_time_unix_nano + author.random.randrange(10**7, 10**9)
        for key, value in (attributes | context).items():
            span.attributes.add(
                key=key, value={"int_value" if isinstance(value, int) else "string_value": value}
            )
        spans.append(span)
    spans[-1].span_id, spans[-1].parent_span_id, spans[-1].start_time_unix_nano = root_id, b"", start_ns
    return spans


def make_load(spans: int, seed: int, with_actions: bool = False) -> Load:
    """With actions, three spans in thirteen are evidence."""
    author, load = _Author(seed), Load()

    def all_spans() -> Iterator[Span]:
        start_ns = time.time_ns() - 3600 * 10**9
        while load.spans < spans:
            order = f"B{seed}-{len(load.traces_by_order):06d}"
            trace = _trace(author, order, start_ns + load.spans * 10**7, with_actions)
            load.traces_by_order[order] = trace[0].trace_id.hex()
            load.spans += len(trace)
            yield from trace

    waiting = all_spans()
    while batch := list(itertools.islice(waiting, BATCH_SPANS)):
        request = ExportTraceServiceRequest()
        group = request.resource_spans.add()
        group.resource.attributes.add(key="service.name", value={"string_value": "support"})
        group.scope_spans.add(spans=batch)
        load.requests.append(request.SerializeToString())
    return load


def words() -> list[str]:
    """Those of the load, the commonest first."""
    return _Author(0).words


@dataclass(slots=True)
class _Pattern:
    """A request, with the places of its ids and times."""

    body: bytes
    ids: list[slice] = field(default_factory=list)
    times: list[tuple[int, int, int]] = field(default_factory=list)  # place, run, nanoseconds into the run


class Traffic:
    """Any number of distinct runs, for about 2 µs a span.

    Writing a span costs more than storing it. So the texts of 20,480 spans come round again under new ids,
    times, orders and sessions. They are 37 MB apart by then, which is too far for any compressor to notice.
    """

    def __init__(self) -> None:
        load = make_load(_STOCK_SPANS, _STOCK_SEED)
        self.span_bytes = sum(map(len, load.requests)) / load.spans
        self._runs: dict[bytes, tuple[int, int]] = {}  # number and start, by trace id
        self._patterns = [self._pattern(body) for body in load.requests]

    def _pattern(self, body: bytes) -> _Pattern:
        pattern, at = _Pattern(body), 0
        for span in ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans:
            run, start_ns = self._runs.setdefault(span.trace_id, (len(self._runs), span.start_time_unix_nano))
            for id in filter(None, (span.trace_id, span.span_id, span.parent_span_id)):
                at = body.index(id, at) + len(id)
                pattern.ids.append(slice(at - len(id), at))
            for time_ns in span.start_time_unix_nano, span.end_time_unix_nano:
                at = body.index(_TIME.pack(time_ns), at)
                pattern.times.append((at, run, time_ns - start_ns))
        return pattern

    def requests(self, first_ns: int, nanoseconds_a_span: float) -> Iterator[bytes]:
        """Without end, each of BATCH_SPANS."""
        run_gap_ns = int(nanoseconds_a_span * _STOCK_SPANS / len(self._runs))
        for start_ns in itertools.count(first_ns, run_gap_ns * len(self._runs)):
            other_byte = bytes(random.sample(range(256), 256))
            prefix = b"B%08d-" % random.randrange(_STOCK_SEED)
            for pattern in self._patterns:
                body = bytearray(pattern.body.replace(b"B%d-" % _STOCK_SEED, prefix))
                for place in pattern.ids:
                    body[place] = body[place].translate(other_byte)
                for at, run, offset_ns in pattern.times:
                    _TIME.pack_into(body, at, start_ns + run * run_gap_ns + offset_ns)
                yield bytes(body)
