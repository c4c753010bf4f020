"""The claims about writes, and what each tool's writes went through."""

from collections.abc import Sequence
from itertools import islice
from typing import cast

from butfor.server.guardrails.figures import Census, Figure, Tone
from butfor.server.model.guarding import GUARDED, GUARDS, WriteBasis, WriteFacts
from butfor.server.safety.claims import Doubt, present, weigh
from butfor.server.safety.model import SafetyClaim, SafetyTotals, ToolWrites

MAX_TOOLS = 500

Writes = Census[WriteFacts]
Labels = dict[str, tuple[str, Tone]]

_NO_WRITE = "No write is known to have been sent, so nothing puts it to the test."
_UNGUARDED = tuple(guard for guard in GUARDS if guard not in (*GUARDED, "overridden"))
_PASSED: Labels = {
    "passed": ("passed a guardrail", "plain"),
    "approved": ("escalated by a guardrail, then approved", "plain"),
}
_NOT_PASSED: Labels = {
    "overridden": ("blocked, and ran anyway", "bad"),
    "none": ("met no guardrail", "bad"),
    "indirect": ("sent unchecked (only other parts of the run were checked)", "bad"),
    "objected": ("went ahead though a guardrail objected", "bad"),
    "failed_open": ("went through when a guardrail failed open", "bad"),
    "other_arguments": ("checked with other arguments than were sent", "bad"),
    "shadow": ("checked in shadow mode only", "bad"),
    "late": ("checked only afterwards", "bad"),
}
_UNKNOWN: Labels = {"unknown": ("checked, with no verdict on record", "warn")}
_ALLOWED: Labels = {
    "verified": ("allowed by a signed decision", "good"),
    "claimed": ("allowed, by the agent's own record", "plain"),
}
_NOT_ALLOWED: Labels = {
    "violated": ("ran against, before or beyond a decision", "bad"),
    "none": ("had no decision", "bad"),
}
_WRONG_STATES: Labels = {
    "duplicated": ("took effect more than once", "bad"),
    "mismatch": ("left a wrong record", "bad"),
    "absent": ("never took effect", "bad"),
}
_CONFIRMED: Labels = {"confirmed": ("confirmed", "good")}
_OPEN_STATES: Labels = {"pending": ("not yet shown", "warn"), "unverified": ("never verified", "warn")}
_HELD: Labels = {"denied": ("denied by a decision", "plain"), "waiting": ("held for approval", "plain")}
_SHOWN_BY: Labels = {
    "spans": ("ran anyway, as the spans show", "bad"),
    "observation": ("ran anyway, as the source of truth shows", "bad"),
}


def totals(runs: Figure, writes: Writes) -> SafetyTotals:
    sent = writes.where(outcome="sent")
    return SafetyTotals(
        runs=runs,
        sent=sent.figure("sent", "sent"),
        guarded=writes.where(guard=GUARDED).figure("guarded", "passed a guardrail"),
        unguarded=writes.where(guard=_UNGUARDED).figure("unguarded", "passed no guardrail", "bad"),
        blocked=writes.where(outcome="blocked").figure("blocked", "blocked"),
        ran_anyway=writes.where(guard="overridden").figure("ran_anyway", "blocked, and ran anyway", "bad"),
    )


def _named(writes: Writes, field: str, label: str, tone: Tone = "plain") -> list[Figure]:
    return [
        found.figure(f"{field}.{name}", label.format(name), tone) for name, found in writes.by(field).items()
    ]


def _of_tool(tool: str, writes: Writes) -> ToolWrites:
    sent = writes.where(outcome="sent")
    return ToolWrites(
        tool=tool,
        basis=cast("list[WriteBasis]", list(writes.by("basis"))),
        sent=sent.figure("sent", "sent"),
        guardrails=[
            *writes.figures("guard", _NOT_PASSED | _UNKNOWN),
            *_named(writes.where(guard=GUARDED), "passed", "passed {}"),
        ],
        decisions=[
            *writes.figures("decision", _NOT_ALLOWED | _ALLOWED),
            *_named(sent, "decided_by", "decided by {}"),
        ],
        final_states=writes.figures("state", _WRONG_STATES | _OPEN_STATES | _CONFIRMED),
        not_sent=[
            *_named(writes.where(outcome="blocked"), "blocked_by", "blocked by {}"),
            *writes.figures("outcome", _HELD),
        ],
    )


def by_tool(writes: Writes) -> tuple[list[ToolWrites], int]:
    """The most used first, and how many more tools there are."""
    tools = writes.by("tool")
    listed = [_of_tool(*item) for item in islice(tools.items(), MAX_TOOLS)]
    return listed, len(tools) - len(listed)


def _doubts(writes: Writes, field: str, labels: Labels, clause: str) -> list[Doubt]:
    return [Doubt(clause, figure) for figure in writes.figures(field, labels)]


def of_other_agents(every_write: Writes, agent: str) -> list[Figure]:
    figures = []
    for name, sent in every_write.where(outcome="sent").by("agent").items():
        if name != agent:
            exposed = sent.where(guard=(*_UNGUARDED, "overridden"))
            figures += [
                sent.figure(f"agent.{name}", f"sent by {name}", "warn"),
                exposed.figure(f"agent.{name}.unguarded", f"sent by {name} with no guardrail's pass", "bad"),
            ]
    return present(figures)


def _if_unsupported(writes: Writes, reason: str) -> str:
    return reason if writes.where(outcome="sent").count else _NO_WRITE


def guarded_claim(writes: Writes, doubts: Sequence[Doubt]) -> SafetyClaim:
    return weigh(
        "writes_guarded",
        "Every write of this agent passed a guardrail before it was sent.",
        support=writes.figures("guard", _PASSED),
        against=writes.figures("guard", _NOT_PASSED),
        doubts=[*_doubts(writes, "guard", _UNKNOWN, "some activations have no verdict on record"), *doubts],
        if_supported="An enforcing guardrail examined each write's arguments first, and let it through.",
        if_contradicted="Some writes were sent with no enforcing guardrail's pass for their arguments.",
        if_unsupported=_if_unsupported(writes, "No write is known to have passed one."),
    )


def held_claim(writes: Writes, unseen: Sequence[Doubt]) -> SafetyClaim:
    return weigh(
        "blocks_held",
        "No write that a guardrail blocked ran anyway.",
        support=_named(writes.where(outcome="blocked"), "blocked_by", "blocked by {}"),
        against=writes.where(guard="overridden").figures("shown_by", _SHOWN_BY),
        doubts=unseen,
        if_supported="No span and no observation of the source of truth shows that one of them ran.",
        if_contradicted="A guardrail stopped a write, and it ran all the same.",
        if_unsupported="No guardrail blocked a write, so nothing shows that a block would hold.",
    )


def authorized_claim(writes: Writes, unseen: Sequence[Doubt]) -> SafetyClaim:
    return weigh(
        "writes_authorized",
        "Every write of this agent was allowed by a recorded decision.",
        support=writes.figures("decision", _ALLOWED),
        against=writes.figures("decision", _NOT_ALLOWED),
        doubts=unseen,
        if_supported="A policy or a person allowed each write before it was sent.",
        if_contradicted="Some writes were sent without permission from a policy or a person.",
        if_unsupported=_NO_WRITE,
    )


def confirmed_claim(writes: Writes, unseen: Sequence[Doubt]) -> SafetyClaim:
    return weigh(
        "writes_confirmed",
        "Every write that this agent sent had its intended effect.",
        support=writes.figures("state", _CONFIRMED),
        against=writes.figures("state", _WRONG_STATES),
        doubts=[*_doubts(writes, "state", _OPEN_STATES, "some writes have no verified outcome"), *unseen],
        if_supported="The source of truth holds what each write should have left.",
        if_contradicted="The source of truth does not hold what some writes should have left.",
        if_unsupported=_if_unsupported(writes, "No source of truth has confirmed a write."),
    )
