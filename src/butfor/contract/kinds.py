"""The closed sets of words in the evidence contract."""

from typing import Literal, get_args

Kind = Literal[
    "agent",
    "reasoning",
    "plan",
    "workflow",
    "task",
    "tool",
    "llm",
    "retrieval",
    "memory",
    "guardrail",
    "evaluation",
    "action",
    "embedding",
    "other",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

Effect = Literal["read", "write"]

GuardrailTarget = Literal["goal", "input", "plan", "retrieved", "tool_arguments", "tool_result", "output"]
GuardrailVerdict = Literal["pass", "fail", "error"]
GuardrailAction = Literal["block", "validate", "filter", "escalate"]
GuardrailMode = Literal["enforcing", "shadow"]
GuardrailOnError = Literal["closed", "open"]
