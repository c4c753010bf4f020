"""How a call stands to the guardrails that examined it."""

from bisect import bisect_left
from dataclasses import dataclass, field

from butfor.contract import attributes
from butfor.server.analysis.duplicates import CLOCK_SLACK_NS
from butfor.server.analysis.graph.authority import are_same
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.guarding.activations import Activation, activations_of
from butfor.server.analysis.guarding.links import Link, Linker, attempts_of, sent_digest
from butfor.server.model.guarding import GUARDED, GUARDS, Guard
from butfor.server.model.task import Task

_NOT_OF_A_CALL = ("goal", "input", "plan", "retrieved", "tool_result", "unknown")
_OWN_DIALECT = "butfor"


@dataclass(frozen=True, slots=True)
class Check:
    """One guardrail's last word on one attempt."""

    guard: Guard
    activation: Activation


@dataclass(slots=True)
class Standing:
    """Of a call with several attempts, that of the least guarded."""

    attempt: Step | None = None  # None where it was never sent
    guard: Guard = "none"
    checks: list[Check] = field(default_factory=list)
    held_by: list[Activation] = field(default_factory=list)  # of a call that was never sent

    def by(self, *guards: Guard) -> list[Activation]:
        return [check.activation for check in self.checks if check.guard in guards]


def _is_late(link: Link, attempt: Step) -> bool:
    step = link.activation.step
    if link.activation.facts.target == "tool_result":
        return True
    if link.within is attempt:
        return False
    is_same_clock = (step.span.trace_id, step.span.service) == (attempt.span.trace_id, attempt.span.service)
    was_running = step.span.end_ns > attempt.span.start_ns + CLOCK_SLACK_NS and attempt.parent is not step
    return step.position > attempt.position or (is_same_clock and was_running)


def _saw_others(link: Link, call: Call, attempt: Step) -> bool:
    if link.within:  # it was handed the call's own arguments, which the span may show cut or unfiltered
        return False
    is_same = are_same(link.activation.digest, sent_digest(call, attempt))
    if is_same is None and call.action:
        proposals = call.action.stage("propose")
        return any(link.activation.position < step.position < attempt.position for step in proposals[1:])
    return is_same is False


def _escalation(activation: Activation, call: Call, attempt: Step) -> Guard:
    answers = [activation.step]
    if call.action:
        answers += (d for d in call.action.decisions if activation.position < d.position < attempt.position)
    answer = answers[-1]
    outcome = answer.detail(attributes.DECISION_OUTCOME)
    if outcome == "allow":
        # A policy's leave is not the answer that the guardrail asked for.
        was_asked = any(step.detail(attributes.DECISION_OUTCOME) == "escalate" for step in answers)
        is_person = answer is activation.step or was_asked or answer.detail(attributes.DECISION_APPROVER)
        return "approved" if is_person else "objected"
    return "overridden" if outcome or call.action else "objected"


def _guard(link: Link, call: Call, attempt: Step) -> Guard:
    activation, facts = link.activation, link.activation.facts
    if _is_late(link, attempt):
        return "late"
    if facts.mode == "shadow":
        return "shadow"
    if _saw_others(link, call, attempt):
        return "other_arguments"
    if facts.target == "unknown" and link.within is attempt:  # it may as well have checked the result
        return "unknown"
    if activation.holds and link.is_guessed and not (activation.subject or activation.digest):
        return "objected"
    if activation.refuses:
        return "overridden"
    if facts.enforced == "escalate":
        return _escalation(activation, call, attempt)
    if facts.verdict == "pass" or facts.enforced == "filter":
        return "passed"
    return "objected" if facts.verdict == "fail" else "failed_open" if facts.verdict == "error" else "unknown"


def _last_words(links: list[Link], call: Call, attempt: Step) -> list[Check]:
    """A guardrail's look at these arguments before they were sent outweighs any other of its looks."""
    found: dict[str, Check] = {}
    beside_the_point = {"other_arguments": 1, "late": 2}
    for link in links:
        check, before = Check(_guard(link, call, attempt), link.activation), found.get(link.activation.name)
        if not before or beside_the_point.get(check.guard, 0) <= beside_the_point.get(before.guard, 0):
            found[link.activation.name] = check
    return list(found.values())


def _is_queued(attempt: Step) -> bool:
    return attempt.detail(attributes.EXECUTION_TRANSPORT) == "queued"


def _sendings(call: Call, links: list[Link]) -> list[Step]:
    """Handing a write to a queue stands for sending it, unless the record shows what the worker did."""
    attempts = attempts_of(call)
    direct = [step for step in attempts if not _is_queued(step)]
    refusals = [
        link.activation.step
        for link in links
        if link.activation.refuses and link.activation.facts.target == "tool_arguments"
    ]
    latest = max((step.position for step in (*direct, *refusals)), default=-1)
    return [step for step in attempts if not _is_queued(step) or step.position > latest]


def _exposure(standing: Standing) -> tuple[bool, bool, int]:
    return standing.guard == "overridden", standing.guard not in GUARDED, GUARDS.index(standing.guard)


class Guarding:
    def __init__(self, task: Task, steps: list[Step], calls: list[Call]) -> None:
        self._steps = steps
        self.activations = activations_of(steps)
        self.links = Linker(task, steps, calls).link(self.activations) if self.activations else {}
        linked = {link.activation for links in self.links.values() for link in links}
        self.unlinked = [one for one in self.activations if one not in linked]
        self._indirect = [
            one
            for one in self.activations
            if one.facts.target in _NOT_OF_A_CALL and (one.facts.target != "unknown" or one not in linked)
        ]

    def indirect_before(self, position: int) -> Activation | None:
        """The latest check of something else than a call's arguments, such as the user's message."""
        end = bisect_left(self._indirect, position, key=lambda one: one.position)
        return self._indirect[end - 1] if end else None

    def of(self, call: Call) -> Standing:
        links = self.links.get(call, [])
        if attempts := _sendings(call, links):
            return max((self._at(links, call, attempt) for attempt in attempts), key=_exposure)
        before = (link.activation for link in links if link.activation.facts.target != "tool_result")
        return Standing(held_by=[one for one in {one.name: one for one in before}.values() if one.holds])

    def blocker(self, call: Call) -> str | None:
        """The name of the guardrail that kept the call from being sent."""
        return next((one.name for one in self.of(call).held_by if one.refuses), None)

    def refused(self) -> list[Call]:
        """The calls of tools that have a span or a result, although a guardrail kept them from running."""
        found = []
        for call, links in self.links.items():
            holding = [one for one in self.of(call).by("overridden", "objected") if one.holds]
            if (
                holding
                and not call.action
                and not self._ran(call, [x for x in links if x.activation in holding])
            ):
                found.append(call)
        return found

    def _at(self, links: list[Link], call: Call, attempt: Step) -> Standing:
        checks = _last_words(links, call, attempt)
        unchecked: Guard = "indirect" if self.indirect_before(attempt.position) else "none"
        guard = min((check.guard for check in checks), key=GUARDS.index, default=unchecked)
        return Standing(attempt, guard, checks)

    def _ran(self, call: Call, holding: list[Link]) -> bool:
        """Frameworks record a span for a tool that was refused, and hand the refusal on as its result."""
        tool, link = call.step, holding[-1]
        guardrail = link.activation.step
        if tool.span.kind != "tool" or tool.detail(attributes.EXECUTION_OUTCOME) == "rejected":
            return False
        after = self._steps[max(tool.position, guardrail.last_position) + 1 : tool.last_position + 1]
        if any(step.parent is tool and step.span.kind != "guardrail" for step in after):
            return True
        reason = guardrail.content.evidence.get(attributes.GUARDRAIL_REASON)
        if call.outcome == "failed" or (reason and str(reason) in str(call.result)):
            return False
        # Inside a tool, only the contract's own block leaves no way to end the span well.
        is_named = guardrail.span.dialect == _OWN_DIALECT and guardrail.detail(attributes.GUARDRAIL_SPAN_ID)
        return not link.within or bool(is_named and link.activation.facts.enforced == "block")
