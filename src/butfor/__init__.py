"""Observability for LLM agents that shows cause, not only order.

Public are the names in `__all__` here and in the packages that `docs/compatibility.md` lists.
"""

from typing import TYPE_CHECKING

from butfor.errors import ButforError
from butfor.lazy import on_first_use

if TYPE_CHECKING:
    from butfor.client import Client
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
    from butfor.sdk.scope import bind, context, current_task_id
    from butfor.sdk.signing import Signer
    from butfor.sdk.steps import Step, current_step
    from butfor.sdk.testing import RecordedSpan, RecordedSpans, record_spans
    from butfor.sdk.tokens import BadTokenError, from_headers, headers, resume, token
    from butfor.sdk.trajectories import otlp_body, trajectory_of
    from butfor.templates import MissingVariableError, Template, TemplateError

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
    "Template",
    "TemplateError",
    "action",
    "action_runs",
    "agent",
    "bind",
    "claim",
    "content_digest",
    "context",
    "current_attempt",
    "current_step",
    "current_task_id",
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
    "otlp_body",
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
    "token",
    "tool",
    "trajectory_of",
    "version_of",
    "workflow",
]

# Each loads on first use, because every command and the server import this package.
_HOMES = {
    ".client": ("Client",),
    ".prompts": ("Prompt", "PromptError", "RenderedPrompt", "prompt", "prompt_async"),
    ".sdk.actions.attempts": ("Attempt", "current_attempt"),
    ".sdk.actions.decisions": ("ActionDenied", "ActionHeld", "ApprovalRequired", "Decision", "Proposal"),
    ".sdk.actions.decorator": ("Action", "AsyncAction", "action", "action_runs", "claim"),
    ".sdk.actions.run": ("ActionRun",),
    ".sdk.content": ("Reference",),
    ".sdk.feedback": ("feedback", "feedback_token"),
    ".sdk.interception": ("version_of",),
    ".sdk.kinds.calls": ("embedding", "llm", "retrieval", "tool"),
    ".sdk.kinds.checks": ("evaluation", "guardrail"),
    ".sdk.kinds.memory": ("memory_read", "memory_write"),
    ".sdk.kinds.work": ("agent", "plan", "reasoning", "step", "task", "workflow"),
    ".sdk.lifecycle": ("content_digest", "flush", "init", "shutdown"),
    ".sdk.scope": ("bind", "context", "current_task_id"),
    ".sdk.signing": ("Signer",),
    ".sdk.steps": ("Step", "current_step"),
    ".sdk.testing": ("RecordedSpan", "RecordedSpans", "record_spans"),
    ".sdk.tokens": ("BadTokenError", "from_headers", "headers", "resume", "token"),
    ".sdk.trajectories": ("otlp_body", "trajectory_of"),
    ".templates": ("MissingVariableError", "Template", "TemplateError"),
}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
