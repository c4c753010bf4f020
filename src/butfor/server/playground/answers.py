"""A model's completion or failure, in the playground's words."""

from butfor.server.playground.model import ModelAnswer
from butfor.server.providers.chat import Completion
from butfor.server.providers.errors import ProviderError

PURPOSE = "playground"


def answer_of(provider: str, completion: Completion) -> ModelAnswer:
    tokens, notes = completion.tokens, list(completion.notes)
    if completion.is_cut_off:
        notes.append("The answer was cut off at the limit on its tokens.")
    if completion.refusal:
        notes.append("A content filter stopped the answer.")
    if tokens is None:
        notes.append("The endpoint gave no count of tokens, so the cap is charged the most it could be.")
    return ModelAnswer(
        provider=provider,
        model=completion.model,
        text=completion.text,
        tool_calls=completion.tool_calls,
        reasoning=completion.reasoning,
        input_tokens=tokens.input if tokens else None,
        output_tokens=tokens.output if tokens else None,
        cost=completion.cost,
        first_token_ms=completion.first_token_ms,
        duration_ms=completion.duration_ms,
        notes=notes,
    )


def complaint(provider: str, model: str, error: ProviderError) -> str:
    return f"{model} (provider {provider}): {error}"
