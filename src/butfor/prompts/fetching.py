"""`butfor.prompt`: the server's version, else the cached one, else the fallback."""

import asyncio
import math
from functools import lru_cache
from typing import TypedDict, Unpack

from butfor.contract.kinds import PromptSource
from butfor.contract.prompts import DEFAULT_REFRESH_SECONDS
from butfor.errors import ButforError
from butfor.prompts.cache import current_cache
from butfor.prompts.disk import Wanted
from butfor.prompts.fallbacks import Fallback, template_of
from butfor.prompts.fetched import Prompt, replayed
from butfor.sdk.faults import warn
from butfor.templates import DEFAULT_LABEL, Template, label_fault, name_fault

DEFAULT_TIMEOUT_SECONDS = 3.0


class PromptError(ButforError):
    """Neither the server nor the cache has the prompt, and there is no fallback."""


class PromptOptions(TypedDict, total=False):
    label: str | None
    version: int | None
    fallback: Fallback | None
    refresh: float
    timeout: float


def prompt(
    name: str,
    *,
    label: str | None = None,
    version: int | None = None,
    fallback: Fallback | None = None,
    refresh: float = DEFAULT_REFRESH_SECONDS,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
) -> Prompt:
    """The version that a label points at, `production` by default.

    Only the first call waits for the server, for up to `timeout` seconds. After it, the label is looked at
    in the background every `refresh` seconds. `fallback` is a text, messages, a version's content,
    or the path of a prompt's file.
    """
    wanted, spare = _wanted(name, label, version), template_of(name, fallback)
    if not (refresh >= 0 and 0 <= timeout < math.inf):
        raise ValueError("`refresh` and `timeout` are seconds, from 0 up.")
    if chosen := replayed(name, spare):
        return chosen
    return fetched(wanted, spare, refresh, timeout)


async def prompt_async(name: str, **options: Unpack[PromptOptions]) -> Prompt:
    """`prompt`, without holding up the event loop while it waits."""
    wanted = _wanted(name, options.get("label"), options.get("version"))
    refresh = options.get("refresh", DEFAULT_REFRESH_SECONDS)
    has_fallback = options.get("fallback") is not None
    if current_cache().is_at_hand(wanted, refresh, has_fallback):
        return prompt(name, **options)
    return await asyncio.to_thread(prompt, name, **options)


def fetched(
    wanted: Wanted,
    fallback: Template | None = None,
    refresh: float = DEFAULT_REFRESH_SECONDS,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
) -> Prompt:
    stored, is_stale, failure = current_cache().get(wanted, refresh, timeout, fallback is not None)
    name, label, _ = wanted
    if stored:
        source: PromptSource = "stale" if is_stale else "server"
        return Prompt(name, stored.version, label, source, stored.template, fallback, refresh)
    if fallback is None:
        advice = "" if failure.status else " No copy is cached, and no `fallback` was given."
        raise PromptError(f"Butfor could not fetch {wanted}. {failure}{advice}", failure.status)
    warn(f"Butfor could not fetch {wanted}, and uses the fallback. %s", failure)
    return Prompt(name, None, label, "fallback", fallback, fallback, refresh)


@lru_cache(maxsize=4096, typed=True)
def _wanted(name: str, label: str | None, version: int | None) -> Wanted:
    if label is not None and version is not None:
        raise ValueError(f"Ask for the prompt “{name}” by a label or by a version, not by both.")
    if version is not None and (type(version) is not int or version < 1):
        raise ValueError(f"A prompt's version is a number from 1 up, not {version!r}.")
    if version is None and label is None:
        label = DEFAULT_LABEL
    if fault := name_fault(name) or (None if label is None else label_fault(label)):
        raise ValueError(fault)
    return Wanted(name, label, version)
