"""What an explanation could not see, and how to record it."""

from collections.abc import Iterable, Iterator

from butfor.contract import attributes
from butfor.server.analysis.causes.case import Case
from butfor.server.analysis.norms import ENOUGH_RUNS
from butfor.server.analysis.wording import counted, listed
from butfor.server.model.explanation import EvidenceGap


def _names(names: Iterable[str]) -> str:
    return listed(list(dict.fromkeys(names)))


def _of_the_record(case: Case) -> Iterator[str]:
    graph = case.graph
    if not graph.is_whole:
        yield (
            "Some spans have not arrived, so a step that seems missing may have run. "
            "Flush the exporter before the process exits, and sample whole traces."
        )
    if dropped := sum(step.span.dropped for step in graph.steps):
        yield f"The sender dropped {counted(dropped, 'attribute')}, event or link. Raise its span limits."
    if not graph.requests:
        yield (
            "The user's request was not recorded, so no value can be traced to it. "
            "Turn on content capture in the instrumentation."
        )
    bare = (c.name for c in graph.calls if c.outcome == "done" and c.arguments is None and c.result is None)
    if names := _names(bare):
        yield f"The arguments and results of {names} were not recorded. Turn on content capture for tools."


def _of_the_writes(case: Case) -> Iterator[str]:
    effects = case.norms.effects
    if names := _names(
        call.name for call in case.graph.calls if effects.is_unknown(call.name, call.annotated)
    ):
        yield f"Nothing says whether {names} can write, so it counts as a read. Declare its effect."
    sent = case.sent_writes()
    if names := _names(c.name for c in sent if not c.action or case.states[c.action][0] == "unverified"):
        yield f"Only the agent's own record says what {names} did. Check the system that it writes to."
    if names := _names(call.name for call in sent if not call.action or not call.action.decisions):
        yield f"Nothing says who allowed {names}. Record the decision as an action's authorize stage."
    conditions = (a.name for a in case.graph.actions if a.evidence(attributes.ACTION_CONDITION))
    if names := _names(conditions):
        yield f"The condition of {names} was not evaluated; only the expected fields were."


def evidence_gaps(case: Case) -> list[EvidenceGap]:
    messages = [*_of_the_record(case), *_of_the_writes(case)]
    if len(case.others) < ENOUGH_RUNS:
        have = f"only {counted(len(case.others), 'good run')}" if case.others else "no good run"
        messages.append(
            f"With {have} to compare with, a fault is hard to tell from ordinary variation. "
            "Send more runs of this workflow."
        )
    return [EvidenceGap(message) for message in messages]
