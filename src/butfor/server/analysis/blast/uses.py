"""The steps of a task that used a source, and the values that each was given."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from butfor.server.analysis.blast.lineage import Lineage, Taint, Trail, accesses, revision_name, tenant_of
from butfor.server.analysis.blast.values import Values, values_of
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.graph.values import structured
from butfor.server.analysis.makeup.digests import prompt_digest, schema_digest, system_prompt
from butfor.server.analysis.makeup.parts import ids_of, prompt_name
from butfor.server.model.blast_radius import Source
from butfor.server.model.makeup import is_digest
from butfor.server.model.span import Span
from butfor.server.model.task import Task
from butfor.server.model.trace import Trace

_ID_FIELDS = ("id", "id_", "doc_id", "document_id", "docId", "documentId", "uri", "url", "source", "path")


@dataclass(frozen=True, slots=True)
class Use:
    step: Step
    trace_id: str
    name: str
    values: Values
    is_unrecorded: bool = False  # it had content, which the record lacks
    tenant: str | None = None  # when set, the use reaches only this tenant's writes


def description(source: Source) -> str:
    if source.kind == "memory":
        return revision_name(source.name, source.version)
    if source.kind == "artifact":
        return f"version {source.version} of {source.name}" if source.version else source.name
    return f"the document {source.name}" if source.kind == "document" else f"release {source.name}"


def _records(result: Any, document_id: str) -> Iterator[dict[Any, Any]]:
    """Search tools return documents as plain data."""
    waiting = [structured(result)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            if any(name in node and str(node[name]) == document_id for name in _ID_FIELDS):
                yield {name: value for name, value in node.items() if name != "score"}
            else:
                waiting += node.values()


def _document_uses(task: Task, source: Source) -> Iterator[Use]:
    graph = graph_of(task)
    found: list[tuple[Step, Any]] = [
        (step, document.content)
        for step in graph.steps
        for document in step.content.documents
        if document.id == source.name or any(_records(document.metadata, source.name))
    ]
    for call in (*graph.earlier_calls, *graph.calls):
        if call.result_step and not call.action:
            found += [(call.result_step, record) for record in _records(call.result, source.name)]
    for step, content in found:
        yield Use(step, step.span.trace_id, description(source), values_of(content), content is None)


def _digests(step: Step, key: str, trace: Trace) -> Iterator[str]:
    """As the registry makes them, of the text that the step carries for a part."""
    part_type, _, name = key.partition(".")
    if part_type == "tool_schema":
        yield from (schema_digest(one) for one in step.content.tool_definitions if one.name == name)
    elif part_type == "prompt" and name == prompt_name(step.span):
        yield prompt_digest(system_prompt(step.content, ids_of(trace)))


def _states(span: Span, source: Source) -> str | None:
    if source.kind == "release":
        return description(source) if span.release == source.name else None
    version = span.artifacts.get(source.name)
    return (
        description(replace(source, version=version))
        if version and source.version in (None, version)
        else None
    )


def _version_uses(task: Task, source: Source) -> Iterator[Use]:
    """An index gives the documents that it returned, and a prompt its instructions."""
    steps = {step.ref: step for step in graph_of(task).steps}
    seen: set[tuple[str, str]] = set()
    digest = source.version if is_digest(source.version or "") else None
    for trace, node in ((one, node) for one in task.traces for node in one.nodes):
        span, step = node.span, steps.get(node.duplicate_of or node.span.ref)
        name = _states(span, source)
        if step and digest and digest in _digests(step, source.name, trace):
            name = description(source)
        if name and step:
            given = [d.content for d in step.content.documents] if source.kind == "artifact" else []
            if source.kind == "artifact" and source.name.startswith("prompt."):
                given += [message.text for message in step.content.input_messages if message.role == "system"]
            fresh = [text for text in given if text and (span.trace_id, text) not in seen]
            seen.update((span.trace_id, text) for text in fresh)
            yield Use(step, span.trace_id, name, values_of(fresh))


def _memory_uses(task: Task, source: Source, lineage: Lineage) -> Iterator[Use]:
    for step, read in accesses(task):
        if read.is_write:
            continue
        taint = lineage.read_by(read)
        is_source = source.kind == "memory" and (read.tenant, read.key) == (source.tenant or "", source.name)
        if is_source and source.version in (None, read.revision):
            values = read.values or (taint.values if taint else Values())
            taint = Taint(revision_name(read.key, read.revision), values)
        if taint:
            is_unrecorded = not taint.values and read.content is None
            yield Use(step, step.span.trace_id, taint.name, taint.values, is_unrecorded, read.tenant)


def uses(task: Task, source: Source, lineage: Lineage) -> list[Use]:
    """In order."""
    found = list(_memory_uses(task, source, lineage)) if source.kind in ("memory", "document") else []
    if source.kind != "memory":
        direct = _document_uses(task, source) if source.kind == "document" else _version_uses(task, source)
        found += (use for use in direct if source.tenant in (None, tenant_of(use.step, task)))
    if source.value:
        found = [replace(use, values=values_of(source.value), is_unrecorded=False) for use in found]
    return sorted(found, key=lambda use: use.step.position)


def trail(task: Task, source: Source) -> Trail:
    """A document, or a memory with no revision named, has no place in the lineage and stands in here."""
    shown = [] if source.version else uses(task, source, Lineage())
    taints = [(use.step.position, Taint(use.name, use.values)) for use in shown if use.values]
    return Trail([access for _, access in accesses(task)], taints)
