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

LinkType = Literal["follows", "carried_by"]
ResultForm = Literal["text", "json"]
PromptSource = Literal["server", "stale", "fallback"]

Effect = Literal["read", "write"]
ActionStage = Literal["propose", "normalize", "authorize", "intent", "execute", "reconcile"]
DecisionOutcome = Literal["allow", "deny", "escalate"]
ExecutionTransport = Literal["ok", "timeout", "error", "queued"]
ExecutionOutcome = Literal["committed", "rejected", "unknown"]
Claim = Literal["succeeded", "failed", "pending"]

MemoryOperation = Literal["read", "write"]
MemoryValidation = Literal["passed", "failed", "skipped"]

GuardrailTarget = Literal["goal", "input", "plan", "retrieved", "tool_arguments", "tool_result", "output"]
GuardrailVerdict = Literal["pass", "fail", "error"]
GuardrailAction = Literal["block", "validate", "filter", "escalate"]
GuardrailEnforced = Literal[GuardrailAction, "none"]
GuardrailMode = Literal["enforcing", "shadow"]
GuardrailOnError = Literal["closed", "open"]
