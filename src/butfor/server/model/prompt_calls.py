"""The model calls of a run that carry a prompt's version."""

from butfor.server.model.span import Span
from butfor.server.model.time import milliseconds_between
from butfor.server.model.trace import Trace, Usage

PROMPT_PREFIX = "prompt."

# The prompt, its version, milliseconds, input tokens, output tokens, cost, and whether the call failed.
PromptCall = tuple[str, str, float, int, int, float | None, bool]


def prompts_of(span: Span) -> dict[str, str]:
    """Versions by the prompt's name."""
    return {
        name.removeprefix(PROMPT_PREFIX): version
        for name, version in span.artifacts.items()
        if name.startswith(PROMPT_PREFIX) and name != PROMPT_PREFIX
    }


def prompt_calls(trace: Trace) -> list[PromptCall]:
    """A span of another kind is a call where it has the only record of the tokens."""
    calls: list[PromptCall] = []
    for node in trace.nodes:
        span = node.span
        if not span.artifacts or node.duplicate_of or span.kind == "embedding":
            continue
        if span.kind == "llm" or node.usage:
            usage, failed = node.usage or Usage(), span.status == "error"
            took = milliseconds_between(span.start_ns, span.end_ns)
            figures = took, usage.input_tokens, usage.output_tokens, usage.cost, failed
            calls += [(name, version, *figures) for name, version in prompts_of(span).items()]
    return calls
