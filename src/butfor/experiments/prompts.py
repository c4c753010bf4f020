"""Prompts that an experiment tries in place of those that the agent fetches."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from butfor.client import ButforError, Client
from butfor.prompts.fetched import Prompt
from butfor.prompts.folder import is_prompt_file, read_local
from butfor.replay.prompts import stored_prompt
from butfor.templates import TemplateError
from butfor.templates.names import LATEST, version_or_label

Reference = str | os.PathLike[str]  # NAME, NAME@VERSION, NAME@LABEL, or a prompt's file


@dataclass(frozen=True, slots=True)
class TriedPrompt:
    prompt: Prompt
    title: str  # "refunds@3", or the file's name
    digest: str = ""  # of a file, whose content can change under its title


def tried_prompts(references: Sequence[Reference], client: Client | None) -> list[TriedPrompt]:
    """A label is read once, so that all runs get one version even if it moves."""
    by_name: dict[str, TriedPrompt] = {}
    for reference in (os.fspath(one) for one in references):
        tried = _from_file(Path(reference)) if is_prompt_file(Path(reference)) else _stored(reference, client)
        if by_name.setdefault(tried.prompt.name, tried) is not tried:
            raise ButforError(f"The prompt “{tried.prompt.name}” is given twice. Try one version at a time.")
    return list(by_name.values())


def _from_file(path: Path) -> TriedPrompt:
    try:
        local = read_local(path)
    except (OSError, TemplateError) as error:
        raise ButforError(f"{path}: {error}") from None
    template = local.file.template
    return TriedPrompt(Prompt(local.name, None, None, "fallback", template), path.name, template.digest)


def _stored(reference: str, client: Client | None) -> TriedPrompt:
    name, at, version = reference.partition("@")
    if at and not version:
        raise ButforError(f"A version or a label must follow the @, as in {name}@3.")
    prompt = stored_prompt(client, name, version_or_label(version or LATEST))
    return TriedPrompt(prompt, f"{name}@{prompt.version}")
