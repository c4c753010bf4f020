"""What the fields of each kind of step are to a guardrail."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from butfor.contract.kinds import GuardrailTarget, Kind
from butfor.guardrails.subjects import SourceKind
from butfor.sdk.kinds.memory import MemoryWriteStep
from butfor.sdk.steps import Step

Targets = Mapping[str, GuardrailTarget]


@dataclass(frozen=True, slots=True)
class Role:
    """A call's arguments are its `input`, and its result is its `output`."""

    given: Targets = field(default_factory=dict)
    results: Targets = field(default_factory=dict)
    source: SourceKind | None = None  # what its result is to the run
    takes_the_user: bool = False
    inherits: bool = True  # otherwise only the guardrails given to the step itself examine it

    @property
    def targets(self) -> set[GuardrailTarget]:
        return {*self.given.values(), *self.results.values()}


_ANY = Role({"input": "input"}, {"output": "output"}, inherits=False)
_WORK = Role({"input": "input"}, {"output": "output"}, takes_the_user=True, inherits=False)
_MEMORY_WRITE = Role({"content": "tool_arguments", "input": "tool_arguments"})
_ROLES: dict[Kind, Role] = {
    "agent": Role({"goal": "goal", "input": "input"}, {"output": "output"}, takes_the_user=True),
    "workflow": _WORK,
    "task": _WORK,
    "plan": Role({"goal": "goal", "steps": "plan"}, {"output": "plan"}),
    "tool": Role({"input": "tool_arguments"}, {"output": "tool_result"}, "tool_result"),
    "retrieval": Role({}, {"documents": "retrieved", "output": "retrieved"}, "retrieved"),
    "memory": Role({}, {"content": "retrieved", "output": "retrieved"}, "memory"),
    "llm": Role(
        {"messages": "input", "input": "input"}, {"reply": "output", "output": "output"}, inherits=False
    ),
    "action": Role(),
    "guardrail": Role(),
}


def role_of(step: Step) -> Role:
    return _MEMORY_WRITE if isinstance(step, MemoryWriteStep) else _ROLES.get(step.kind, _ANY)
