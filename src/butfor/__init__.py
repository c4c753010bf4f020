"""Observability for LLM agents that shows cause, not only order."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from butfor.client import ButforError, Client
    from butfor.prompts import Prompt, PromptError, RenderedPrompt, prompt, prompt_async
    from butfor.sdk.actions.attempts import Attempt, current_attempt
    from butfor.sdk.actions.decisions import ActionDenied, ActionHeld, ApprovalRequired, Decision, Proposal
    from butfor.sdk.actions.decorator import Action, AsyncAction, action, action_runs, claim
    from butfor.sdk.actions.run import ActionRun
    from butfor.sdk.content import Reference
    from butfor.sdk.feedback import feedback, feedback_token
    from butfor.sdk.interception import version_of
    from butfor.sdk.kinds.calls import embedding, llm, retrieval, tool
    from butfor.sdk.kinds.checks import evaluation, guardrail
    from butfor.sdk.kinds.memory import memory_read, memory_write
    from butfor.sdk.kinds.work import agent, plan, reasoning, step, task, workflow
    from butfor.sdk.lifecycle import content_digest, flush, init, shutdown
    from butfor.sdk.scope import bind, context, task_id
    from butfor.sdk.signing import Signer
    from butfor.sdk.steps import Step, current_step
    from butfor.sdk.testing import RecordedSpan, RecordedSpans, record_spans
    from butfor.sdk.tokens import BadTokenError, from_headers, headers, resume, token
    from butfor.templates import MissingVariableError

__all__ = [
    "Action",
    "ActionDenied",
    "ActionHeld",
    "ActionRun",
    "ApprovalRequired",
    "AsyncAction",
    "Attempt",
    "BadTokenError",
    "ButforError",
    "Client",
    "Decision",
    "MissingVariableError",
    "Prompt",
    "PromptError",
    "Proposal",
    "RecordedSpan",
    "RecordedSpans",
    "Reference",
    "RenderedPrompt",
    "Signer",
    "Step",
    "action",
    "action_runs",
    "agent",
    "bind",
    "claim",
    "content_digest",
    "context",
    "current_attempt",
    "current_step",
    "embedding",
    "evaluation",
    "feedback",
    "feedback_token",
    "flush",
    "from_headers",
    "guardrail",
    "headers",
    "init",
    "llm",
    "memory_read",
    "memory_write",
    "plan",
    "prompt",
    "prompt_async",
    "reasoning",
    "record_spans",
    "resume",
    "retrieval",
    "shutdown",
    "step",
    "task",
    "task_id",
    "token",
    "tool",
    "version_of",
    "workflow",
]

# Each loads on first use, because every command and the server import this package.
_HOMES = {
    "butfor.client": ("ButforError", "Client"),
    "butfor.prompts": ("Prompt", "PromptError", "RenderedPrompt", "prompt", "prompt_async"),
    "butfor.sdk.actions.attempts": ("Attempt", "current_attempt"),
    "butfor.sdk.actions.decisions": (
        "ActionDenied",
        "ActionHeld",
        "ApprovalRequired",
        "Decision",
        "Proposal",
    ),
    "butfor.sdk.actions.decorator": ("Action", "AsyncAction", "action", "action_runs", "claim"),
    "butfor.sdk.actions.run": ("ActionRun",),
    "butfor.sdk.content": ("Reference",),
    "butfor.sdk.feedback": ("feedback", "feedback_token"),
    "butfor.sdk.interception": ("version_of",),
    "butfor.sdk.kinds.calls": ("embedding", "llm", "retrieval", "tool"),
    "butfor.sdk.kinds.checks": ("evaluation", "guardrail"),
    "butfor.sdk.kinds.memory": ("memory_read", "memory_write"),
    "butfor.sdk.kinds.work": ("agent", "plan", "reasoning", "step", "task", "workflow"),
    "butfor.sdk.lifecycle": ("content_digest", "flush", "init", "shutdown"),
    "butfor.sdk.scope": ("bind", "context", "task_id"),
    "butfor.sdk.signing": ("Signer",),
    "butfor.sdk.steps": ("Step", "current_step"),
    "butfor.sdk.testing": ("RecordedSpan", "RecordedSpans", "record_spans"),
    "butfor.sdk.tokens": ("BadTokenError", "from_headers", "headers", "resume", "token"),
    "butfor.templates": ("MissingVariableError",),
}

if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(module), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
