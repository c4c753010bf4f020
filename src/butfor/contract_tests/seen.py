"""A recording as trees of calls, in the terms that a contract uses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from butfor.contract import attributes as names
from butfor.contract_tests.fields import OF_THE_OUTCOME, Fields, context_of, fields_of
from butfor.contract_tests.model import Identity, Step
from butfor.contract_tests.names import MAX_NAME, matches, own_name, pattern_for, precision
from butfor.contract_tests.recording import Recording
from butfor.server.analysis.assembly import assemble
from butfor.server.analysis.pricing import Unpriced
from butfor.server.dialects import map_span, read_content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

MAX_DEPTH = 40  # what lies deeper counts as lying here

_PLUMBING = ("http.", "url.", "db.", "rpc.", "net.")


@dataclass(slots=True, eq=False)
class Seen:
    """One call, however many layers recorded it."""

    span: Span
    identities: list[Identity]  # by each layer, its own first
    pattern: Identity
    fields: Fields
    context: Fields  # of its trace; a new span around the outermost step takes none of it away
    is_plumbing: bool
    parent: "Seen | None"
    depth: int
    children: list["Seen"] = field(default_factory=list)

    @property
    def identity(self) -> Identity:
        return self.identities[0]

    @property
    def is_complete(self) -> bool:
        return self.span.status == "ok"

    def owes(self, name: str) -> bool:
        return self.is_complete or name not in OF_THE_OUTCOME

    def has(self, name: str) -> bool:
        return self.fields.get(name) == "present" or name in self.context

    def fits(self, step: Step) -> bool:
        return any(matches(step.identity, identity) for identity in self.identities)

    def best_of(self, steps: Iterable[Step]) -> Step | None:
        fitting = (step for step in steps if self.fits(step))
        return max(fitting, key=lambda step: precision(step.identity), default=None)

    def walk(self) -> Iterator["Seen"]:
        yield self
        for child in self.children:
            yield from child.walk()


def by_run(found: Iterable[Seen]) -> list[list[Seen]]:
    runs: dict[str, list[Seen]] = {}
    for seen in found:
        runs.setdefault(seen.span.trace_id, []).append(seen)
    return list(runs.values())


def _identity(span: Span, named_by: Span) -> Identity:
    action, stage = (span.details.get(name, "") for name in (names.ACTION_NAME, names.ACTION_STAGE))
    tool = span.tool[:MAX_NAME]
    return Identity(own_name(named_by), span.kind, tool, action * (span.kind == "action"), stage)


def _tops_of_trace(raws: Sequence[RawSpan]) -> tuple[str, list[Seen]]:
    sent = {raw.span_id: (raw, map_span(raw)) for raw in raws}
    trace = assemble([span for _, span in sent.values()], Unpriced())
    # Unlike a reader, a contract must not fill a tool's result in from the model call that quotes it.
    contents = {key: read_content(raw, span) for key, (raw, span) in sent.items()}
    layers: dict[str, list[Span]] = {}
    for node in trace.nodes:
        if node.duplicate_of:
            contents[node.duplicate_of.span_id].complete_from(contents[node.span.span_id])
            layers.setdefault(node.duplicate_of.span_id, []).append(node.span)

    ids = [
        trace.user_id,
        trace.session_id,
        trace.task_id,
        trace.tenant,
        trace.principal,
        *trace.keys.values(),
    ]
    context = context_of(trace)
    tops: list[Seen] = []
    placed: dict[str, Seen | None] = {}
    for node in trace.nodes:
        span, parent = node.span, placed.get(node.span.parent_id)
        if node.duplicate_of:
            placed[span.span_id] = placed.get(node.duplicate_of.span_id, parent)
            continue
        if parent and parent.depth == MAX_DEPTH:
            parent = parent.parent
        content = contents[span.span_id]
        identities = [_identity(span, layer) for layer in (span, *layers.get(span.span_id, ()))]
        attributes = sent[span.span_id][0].attributes
        seen = placed[span.span_id] = Seen(
            span,
            identities,
            pattern_for(identities[0], span, content, ids),
            fields_of(span, content) | ({} if parent else context),
            context,
            bool(parent) and span.kind == "other" and any(name.startswith(_PLUMBING) for name in attributes),
            parent,
            parent.depth + 1 if parent else 1,
        )
        (parent.children if parent else tops).append(seen)
    return trace.workflow, tops


def tops_of(recording: Recording, workflow: str | None = None) -> list[Seen]:
    """The outermost calls of every trace, or of those of one workflow."""
    traces = map(_tops_of_trace, recording.traces())
    return [top for name, tops in traces if workflow in (None, name) for top in tops]
