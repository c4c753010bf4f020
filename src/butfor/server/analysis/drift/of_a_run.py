"""A task against the manifests of its agents."""

from collections.abc import Iterator
from typing import NamedTuple

from butfor.contract import attributes as names
from butfor.server.analysis.drift import labels, rules
from butfor.server.analysis.drift.rules import Departure
from butfor.server.analysis.makeup.agents import agents_of
from butfor.server.analysis.makeup.parts import bodies_to_read, makeups
from butfor.server.model.makeup import DIGEST, AgentRelease, Makeup
from butfor.server.model.manifest import Declaration, Manifest
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.task import Task
from butfor.server.model.trace import Trace


class Found(NamedTuple):
    departure: Departure
    span: SpanRef
    declaration: Declaration


def departures(task: Task, is_whole: bool, is_finished: bool) -> list[Found]:
    """A guardrail is missed only where the record is whole, and could have shown it."""
    found: dict[Departure, Found] = {}
    guardrails = [span for trace in task.traces for span in _guardrails(trace)]
    is_blocked = any(span.details.get(names.GUARDRAIL_ENFORCED) == "block" for span in guardrails)
    ran = set(map(_name, guardrails))
    for trace in (trace for trace in task.traces if trace.trace_id in task.own_trace_ids):
        read = bodies_to_read(trace)  # as the registry does, so that both see the same digests
        contents = {ref: content for ref, content in task.contents.items() if ref.span_id in read}
        for makeup in makeups(trace, contents):
            declaration = task.declared.manifests.get((trace.trace_id, makeup.agent, makeup.release))
            if declaration and (manifest := declaration.manifest):
                seen = [*_of_parts(task, trace, makeup, manifest), *_of_modes(trace, makeup, manifest)]
                if is_whole and not is_blocked:
                    seen += _absent(makeup, manifest, ran, is_finished)
                for departure, span in seen:
                    found.setdefault(departure, Found(departure, span, declaration))
    return list(found.values())


def _guardrails(trace: Trace) -> list[Span]:
    return [node.span for node in trace.nodes if node.span.kind == "guardrail"]


def _name(guardrail: Span) -> str:
    return guardrail.details.get(names.GUARDRAIL_NAME) or guardrail.name


def _of_parts(
    task: Task, trace: Trace, makeup: Makeup, manifest: Manifest
) -> Iterator[tuple[Departure, SpanRef]]:
    for use in makeup.parts:
        if rules.is_undeclared(manifest, use.type, use.name):
            yield Departure("undeclared", use.type, use.name), use.span
        digest = use.facts.get(DIGEST, "")
        for seen in dict.fromkeys((use.version, digest)):
            if departure := rules.other_version(manifest, use.type, use.name, seen, seen == digest):
                moves = rules.labels_among(departure, task.declared.labels)
                periods = [period for one in moves for period in labels.allowed(one, seen, labels.grace_ns())]
                if not labels.overlaps(periods, trace.start_ns, trace.end_ns):
                    yield departure, use.span


def _of_modes(trace: Trace, makeup: Makeup, manifest: Manifest) -> Iterator[tuple[Departure, SpanRef]]:
    owners = agents_of(trace) if manifest.guardrails else {}
    for span in _guardrails(trace):
        departure = rules.other_mode(manifest, _name(span), span.details.get(names.GUARDRAIL_MODE, ""))
        if departure and owners[span.span_id] == AgentRelease(makeup.agent, makeup.release):
            yield departure, span.ref


def _absent(
    makeup: Makeup, manifest: Manifest, ran: set[str], is_finished: bool
) -> Iterator[tuple[Departure, SpanRef]]:
    called = {use.name for use in makeup.parts if "called" in use.facts}
    for name, guardrail in manifest.guardrails.items():
        is_due = not called.isdisjoint(guardrail.tools) if guardrail.tools else is_finished
        if guardrail.required and is_due and name not in ran:
            yield Departure("guardrail_absent", "guardrail", name, tuple(guardrail.tools)), makeup.span
