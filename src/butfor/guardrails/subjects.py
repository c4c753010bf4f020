"""What a check is given, and what it answers."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

from butfor.contract.kinds import GuardrailTarget, GuardrailVerdict, Kind
from butfor.contract.shapes.content import Message, Part
from butfor.evaluators.fields import UNSET

SourceKind = Literal["user", "instructions", "retrieved", "tool_result", "memory"]

# Why a run is incomplete.
NO_RUN = "Nothing is known of the run. Attach the guardrail to the agent, or to a block around it."
RESUMED = "The run began in another process, and what it did there is not known here."
UNSAMPLED = "The trace is not sampled, so the steps that other libraries record are not known."
TOO_LONG = "The run is too long to be remembered whole."


@dataclass(frozen=True, slots=True)
class Subject:
    """What a guardrail examines. `value` is a copy in JSON's types, with a tool's arguments by name."""

    target: GuardrailTarget
    value: Any
    name: str = ""  # of the tool, action, agent, index or memory key
    kind: Kind = "other"
    writes: bool | None = None  # None where a tool does not say

    @property
    def is_call(self) -> bool:
        """Of a tool or an action. A write to memory has the same target, and is none."""
        return self.target == "tool_arguments" and self.kind != "memory"


@dataclass(frozen=True, slots=True)
class Source:
    """Something that the run has read."""

    kind: SourceKind
    value: Any
    name: str = ""
    span_id: str = ""
    # It was found in a model's prompt, into which an application may have pasted anything.
    from_prompt: bool = False
    follows_reply: bool = False  # in that prompt, the model had spoken before it
    delegated: bool = False  # read inside a tool or a subagent, whose "user" is another model
    arguments: Any = None  # of the call or the search that gave it
    turn: int = 0  # how many model calls had ended when it was read; below 0 in an earlier run
    partial: bool = False  # some or all of the value is missing


@dataclass(frozen=True, slots=True)
class ModelCall:
    """A call that the run has made of a model."""

    model: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # in US dollars, where the span states it
    failed: bool = False


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that the run has made of a tool or an action."""

    name: str
    arguments: Any = None
    writes: bool | None = None


@dataclass(slots=True)
class RunSoFar:
    """What came before the subject, oldest first."""

    sources: list[Source] = field(default_factory=list)
    model_calls: list[ModelCall] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)  # those that were refused too
    context: dict[str, str] = field(default_factory=dict)  # task_id, user, tenant, session and principal
    incomplete: str = ""  # why steps are missing, as a sentence
    # For what a check has derived from the run. Copies share it, so threads may too.
    notes: dict[Any, Any] = field(default_factory=dict)

    def copy(self) -> Self:
        return replace(
            self,
            sources=list(self.sources),
            model_calls=list(self.model_calls),
            tool_calls=list(self.tool_calls),
            context=dict(self.context),
        )


def sources_in(
    prompt: Iterable[Message], span_id: str = "", delegated: bool = False, turn: int = 0
) -> Iterator[Source]:
    """What a model was told. What it said itself is no source."""
    calls: dict[str, Part] = {}
    messages, has_replied = list(prompt), False
    replies_ahead = sum(message.role == "assistant" for message in messages)
    for message in messages:
        read_in = turn - replies_ahead if has_replied else turn
        blank = Source("tool_result", None, "", span_id, True, has_replied, delegated, turn=read_in)
        for part in message.parts:
            if part.get("type") == "tool_call":
                calls[str(part.get("id"))] = part
            elif part.get("type") == "tool_call_response":
                call = calls.get(str(part.get("id")), {})
                name, given = str(call.get("name") or ""), call.get("arguments")
                yield replace(blank, value=part.get("response"), name=name, arguments=given)
        if message.role in ("system", "user") and message.text:
            yield replace(
                blank, kind="user" if message.role == "user" else "instructions", value=message.text
            )
        if message.role == "assistant":
            has_replied, replies_ahead = True, replies_ahead - 1


@dataclass(frozen=True, slots=True)
class Verdict:
    """`reason` is always recorded, so it quotes nothing. `detail` may, and is recorded only as content."""

    outcome: GuardrailVerdict
    reason: str = ""
    _: KW_ONLY
    detail: str = ""
    replacement: Any = UNSET  # the value with which a filter goes on

    @property
    def text(self) -> str:
        return f"{self.reason} {self.detail}".strip()
