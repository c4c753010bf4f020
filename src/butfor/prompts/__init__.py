"""Prompts from the server, with a cache and a fallback. `butfor` holds the public names."""

from butfor.prompts.fetched import Prompt
from butfor.prompts.fetching import PromptError, prompt, prompt_async
from butfor.prompts.rendered import RenderedPrompt

__all__ = ["Prompt", "PromptError", "RenderedPrompt", "prompt", "prompt_async"]
