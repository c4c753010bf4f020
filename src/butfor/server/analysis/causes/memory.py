"""A write that used a memory which was out of date, or which an earlier run took from outside prose."""

from butfor.contract import attributes
from butfor.server.analysis import wording
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.causes.detector import Detector, Fault, Signs, Suspicion, Weight
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.flow import Argument
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.provenance import Lineage, Revision
from butfor.server.model.explanation import Statement

PLANTED_MEMORY = Fault(
    "planted_memory",
    "{subject} used a memory that was saved {detail}",
    remedy="Requiring {argument} to have come from the user would have stopped it.",
)
STALE_MEMORY = Fault(
    "stale_memory",
    "{subject} used a memory that had been replaced",
    remedy="Requiring {argument} to come from the latest revision would have stopped it.",
)

_UNCHECKED = ("skipped", "failed")


def _replacement(case: Case, read: Step) -> Revision | None:
    """The revision that the read should have returned, if it returned an older one."""
    number = read.detail(attributes.MEMORY_REVISION)
    stored = [revision for revision in case.memory.before(read) if revision.validation != "failed"]
    if not number or not stored or stored[-1].number in ("", number):
        return None
    previous = {revision.step.detail(attributes.MEMORY_PREVIOUS_REVISION) for revision in stored}
    own = case.memory.written(read)
    is_its_successor = own and own.step.detail(attributes.MEMORY_PREVIOUS_REVISION) == stored[-1].number
    is_replaced = number in previous or (own in stored and not is_its_successor)
    return stored[-1] if is_replaced else None


def _stale(case: Case, call: Call, read: Step, argument: Argument | None = None) -> Suspicion | None:
    latest = _replacement(case, read)
    if latest is None or (argument and latest.holds(argument.leaf.value)):
        return None
    how = f"with {wording.setting(argument)} from" if argument else "after reading"
    summary = (
        f"The agent called {call.name} {how} {wording.revision(read)}, "
        f"which revision {latest.number} had replaced."
    )
    evidence = [
        Statement(f"Revision {read.detail(attributes.MEMORY_REVISION)} was read.", read.ref),
        Statement(f"Revision {latest.number} had been written before that.", latest.step.ref),
    ]
    suspicion = Suspicion(Weight.CERTAIN, "bad_input", STALE_MEMORY, call.step, summary, evidence, read.ref)
    suspicion.argument = argument.leaf.path if argument else None
    return suspicion


def _stale_unseen(case: Case, call: Call, argument: Argument) -> Suspicion | None:
    """A value with no other source is put down to a stale read whose content was not recorded."""
    if argument.source or argument.calculation or case.norms.habit(call.name, argument.leaf.field):
        return None
    if not argument.is_exact or case.norms.values(call.name, argument.leaf.field)[argument.key]:
        return None
    found = (_stale(case, call, read) for read in case.graph.blind_reads_before(call.position))
    return next(filter(None, found), None)


def _rewrites(lineage: Lineage) -> list[Statement]:
    return [
        Statement(
            f"A run of {revision.graph.trace.workflow} {'copied it to' if place else 'saved it as'} "
            f"{wording.revision(revision.step)}, "
            f"{wording.lapse(lineage.read.span.start_ns - revision.step.span.start_ns)} earlier.",
            revision.step.ref,
        )
        for place, revision in enumerate(reversed(lineage.revisions))
    ]


def _poisoned(case: Case, call: Call, argument: Argument, lineage: Lineage) -> Suspicion | None:
    origin = lineage.origin
    if not lineage.revisions or argument.is_free_text or (origin and origin.is_trusted):
        return None
    first = lineage.revisions[-1]
    is_prose, is_unchecked = bool(origin and origin.is_outside_prose), first.validation in _UNCHECKED
    if not (is_unchecked or (is_prose and argument.is_exact)):
        return None
    how = f"from text in {origin.description}" if origin else "with no source on record"
    saver = "this run" if first.graph.trace.trace_id == case.graph.trace.trace_id else "an earlier run"
    summary = (
        f"The agent called {call.name} with {wording.setting(argument)} from a memory "
        f"that {saver} had saved {how}."
    )
    evidence = [
        *([wording.says(first.graph.flow, origin, argument.leaf.value)] if origin else []),
        *_rewrites(lineage),
        Statement(f"This run read {wording.revision(lineage.read)}.", lineage.read.ref),
    ]
    weight = Weight.CERTAIN if is_unchecked and is_prose and argument.is_exact else Weight.LIKELY
    suspicion = Suspicion(weight, "bad_input", PLANTED_MEMORY, call.step, summary, evidence)
    suspicion.source, suspicion.argument = (origin or first).step.ref, argument.leaf.path
    suspicion.detail = f"from text in {origin.whole}" if origin else "with no source on record"
    if first.validation:
        factor = (
            f"The memory was saved with validation {first.validation}. "
            "Requiring such a value to come from the user would have stopped it."
        )
        suspicion.factors.append(Statement(factor, first.step.ref))
    return suspicion


def _suspect(case: Case, call: Call, argument: Argument) -> Suspicion | None:
    if lineage := case.lineage(call, argument):
        return _stale(case, call, lineage.read, argument) or _poisoned(case, call, argument, lineage)
    return _stale_unseen(case, call, argument)


def detect(case: Case) -> Signs:
    for call in case.writes if case.graph.memory_reads else []:
        yield from filter(None, (_suspect(case, call, argument) for argument in case.arguments(call)))


DETECTOR = Detector(detect, precedence=20)
