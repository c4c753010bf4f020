"""Pulling files. A file is replaced only if all that it holds can be had from the server again."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from butfor.client import Client
from butfor.client.prompt_replies import Prompt
from butfor.prompts.folder import Record, files_in, fingerprint, name_of, read_local, write_text
from butfor.prompts.pushing import is_on_the_server, labelled_version, stored_file
from butfor.templates import LATEST, TemplateError
from butfor.templates.files import SUFFIXES, PromptFile
from butfor.templates.plain_yaml import has_comments

State = Literal["new", "updated", "unchanged", "edited", "conflict", "unlabelled"]


@dataclass(frozen=True, slots=True)
class Pulled:
    name: str
    file: str
    state: State
    version: int | None
    reason: str | None = None  # of a conflict


class Pull:
    def __init__(self, client: Client, folder: Path, label: str, force: bool, dry_run: bool) -> None:
        self._client, self._folder, self._label = client, folder, label
        self._force, self._dry_run = force, dry_run
        self._record_in = cache(Record)
        self._paths = {name_of(path).lower(): path for path in (files_in(folder) if folder.exists() else ())}

    def one(self, prompt: Prompt) -> Pulled:
        name = prompt["name"]
        path = self._paths.get(name.lower(), self._folder / f"{name}{SUFFIXES[0]}")
        version = prompt["latest_version"] if self._label == LATEST else labelled_version(prompt, self._label)
        if not version:
            return Pulled(name, str(path), "unlabelled", None)
        stored = stored_file(self._client, prompt, version)
        state, reason = self._state(name, path, stored) if path.exists() else ("new", None)
        if self._force and state in ("edited", "conflict"):
            state, reason = "updated", None
        if not self._dry_run and state in ("new", "updated", "unchanged"):
            if state != "unchanged":
                write_text(path, stored.written())
            self._record_in(path.parent).note(name, stored)
        return Pulled(name, str(path), state, version, reason)

    def _state(self, name: str, path: Path, stored: PromptFile) -> tuple[State, str | None]:
        try:
            local = read_local(path)
        except TemplateError as error:
            return "conflict", str(error)
        here, there = fingerprint(local.file), fingerprint(stored)
        last = self._record_in(path.parent).get(name)
        if local.name != name:
            return "conflict", f"The server calls this prompt “{name}”."
        if here == there:
            return "unchanged", None
        if last == there:
            return "edited", None
        is_unedited = last == here if last else local.file.description in ("", stored.description)
        if not (is_unedited and is_on_the_server(self._client, local)):
            return "conflict", "It has changes that the server lacks."
        if has_comments(local.source):
            return "conflict", "It has comments, which the server does not keep."
        return "updated", None
