"""The slim row of a span that metrics count. It holds no content, and outlives the span."""

from typing import Literal, NamedTuple, get_args

CallKind = Literal["model", "tool", "decision", "guardrail"]
EVIDENCE_KINDS: tuple[CallKind, ...] = ("decision", "guardrail")


class Call(NamedTuple):
    kind: CallKind
    name: str  # of the model, the tool, the action that was decided on, or the guardrail
    outcome: str
    microseconds: int
    prompt: str = ""  # such as main@12; several are joined by " + "
    first_token_microseconds: int | None = None
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    is_retry: bool = False


# The fields of a filter, with their types. Those that an `and` joins are about one call.
CALL_FIELDS: dict[str, tuple[Literal["text", "duration"], str]] = {
    "call.kind": ("text", "model, tool, decision or guardrail"),
    "call.name": ("text", "The model, tool, action or guardrail of that call"),
    "call.outcome": (
        "text",
        "ok or error; allow, deny or escalate; or a guardrail's verdict",
    ),
    "call.prompt": ("text", "The prompt of a model call, with its version, such as main@12"),
    "call.retry": ("text", "true where a tool call repeats one that failed"),
    "call.duration": ("duration", "How long the call took"),
    "call.first_token": ("duration", "How long a model call took to its first token"),
}
CALL_CHOICES: dict[str, tuple[str, ...]] = {
    "call.kind": get_args(CallKind),
    "call.outcome": ("ok", "error", "allow", "deny", "escalate", "pass", "fail", "unknown"),
    "call.retry": ("true", "false"),
}
