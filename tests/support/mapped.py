"""Spans taken through the mapping and the assembly, without a server."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.conversation import conversation, merge_contents
from butfor.server.analysis.previews import preview_spans, previews
from butfor.server.analysis.pricing import PriceBook
from butfor.server.dialects import map_span, read_content
from butfor.server.model.raw import STATUS_ERROR, Event, Origin, RawSpan
from butfor.server.model.span import SpanRef
from butfor.server.model.trace import Trace
from butfor.server.otlp import Encoding, decode_logs, decode_traces

GOLDEN = Path(__file__).parents[1] / "data" / "golden"
CAPTURES = sorted(path.parent.name for path in GOLDEN.glob("*/truth.json"))
MILLISECOND = 1_000_000
NOON = 1_798_200_000_000 * MILLISECOND


def raw(attributes=None, name="span", *, parent="", at=(0, 100), trace="t", scope="", error=None, **more):
    """A span whose id is its name, with its times in milliseconds."""
    return RawSpan(
        trace,
        more.pop("span_id", name),
        parent,
        name,
        NOON + at[0] * MILLISECOND,
        NOON + at[1] * MILLISECOND,
        attributes or {},
        Origin(more.pop("resource", {"service.name": "shop"}), scope),
        status_code=0 if error is None else STATUS_ERROR,
        status_message=error or "",
        events=[Event(event[0], NOON, *event[1:]) for event in more.pop("events", ())],
        **more,
    )


def mapped(*arguments, **options):
    sent = raw(*arguments, **options)
    span = map_span(sent)
    return span, read_content(sent, span)


def said(messages):
    """Messages or turns as (role, what each part says)."""

    def words(part):
        if part["type"] == "tool_call":
            return part["name"], part["arguments"]
        return part["response"] if part["type"] == "tool_call_response" else part.get("content")

    return [(message.role, *map(words, message.parts)) for message in messages]


@dataclass
class Run:
    trace: Trace
    sent: dict

    @property
    def contents(self):
        return merge_contents(self.trace, self.sent)

    @property
    def tokens(self):
        return self.trace.usage.input_tokens, self.trace.usage.output_tokens

    @property
    def duplicates(self):
        return {
            node.span.span_id: node.duplicate_of.span_id for node in self.trace.nodes if node.duplicate_of
        }

    @property
    def turns(self):
        return conversation(self.trace, self.contents)

    @property
    def previews(self):
        return previews([self.sent[SpanRef(self.trace.trace_id, one)] for one in preview_spans(self.trace)])

    def span(self, span_id):
        return next(node.span for node in self.trace.nodes if node.span.span_id == span_id)

    def content(self, span_id):
        return self.contents[SpanRef(self.trace.trace_id, span_id)]

    def standing(self, kind):
        return [node.span for node in self.trace.nodes if node.span.kind == kind and not node.duplicate_of]


def run_of(*raws, twins=(), prices=()):
    spans = [map_span(one) for one in raws]
    contents = {span.ref: read_content(one, span) for one, span in zip(raws, spans, strict=True)}
    return Run(assemble(spans, PriceBook(prices), [map_span(twin) for twin in twins]), contents)


def truth_of(capture):
    return json.loads((GOLDEN / capture / "truth.json").read_text())


@cache
def captured_spans(capture):
    def records(decode, pattern):
        for path in sorted((GOLDEN / capture).glob(pattern)):
            encoding = Encoding.JSON if path.suffix == ".json" else Encoding.PROTOBUF
            yield from decode(path.read_bytes(), encoding).records

    spans = {span.span_id: span for span in records(decode_traces, "traces-*")}
    for log in records(decode_logs, "logs-*"):
        spans[log.span_id].events.append(log.event)
    return list(spans.values())


@cache
def captured_runs(capture):
    """The capture's traces, the largest first."""
    spans = captured_spans(capture)
    runs = [
        run_of(
            *(span for span in spans if span.trace_id == trace_id),
            twins=[span for span in spans if span.trace_id != trace_id],
        )
        for trace_id in truth_of(capture)["trace_ids"]
    ]
    return sorted(runs, key=lambda run: -len(run.trace.nodes))
