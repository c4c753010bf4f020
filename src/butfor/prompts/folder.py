"""Prompts in a folder, and the record of how they stood when they were last pushed or pulled."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from butfor.client import ButforError
from butfor.files import read_text, whole_file
from butfor.redaction import redact_text
from butfor.templates import TemplateError, name_fault
from butfor.templates.files import SUFFIXES, PromptFile

RECORD = ".butfor-prompts.json"


@dataclass(frozen=True, slots=True)
class Local:
    name: str
    path: Path
    source: str
    file: PromptFile


def fingerprint(file: PromptFile) -> str:
    """The server stores a description without its secrets."""
    return hashlib.sha256((file.template.digest + redact_text(file.description)).encode()).hexdigest()


def is_prompt_file(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def name_of(path: Path) -> str:
    return path.name.rsplit(".", 2)[0]


def files_in(folder: Path) -> list[Path]:
    """Also in the folders below it. What is hidden is an editor's lock, git's, or the like."""
    try:
        visible = sorted(one for one in folder.iterdir() if not one.name.startswith("."))
    except OSError as error:
        raise ButforError(f"Cannot read {folder}: {error.strerror}.") from None
    below = (files_in(one) for one in visible if one.is_dir() and not one.is_symlink())
    return [*filter(is_prompt_file, visible), *chain.from_iterable(below)]


def write_text(path: Path, text: str) -> None:
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.write(text.encode())
    except OSError as error:
        raise ButforError(f"Cannot write {path}: {error.strerror}.") from None


def read_local(path: Path) -> Local:
    try:
        source = read_text(path)
    except ValueError as error:
        raise TemplateError(str(error)) from None
    if not is_prompt_file(path):
        raise TemplateError(f"A prompt's file is called NAME{SUFFIXES[0]}.")
    if fault := name_fault(name_of(path)):
        raise TemplateError(fault)
    return Local(name_of(path), path, source, PromptFile.parse(source))


def read_all(paths: Sequence[Path]) -> tuple[list[Local], list[str]]:
    """The files that are good, and a line for each that is not."""
    found: dict[str, Local] = {}
    faults = []
    for path in paths:
        try:
            files = files_in(path) if path.is_dir() else [path]
        except ButforError as error:
            faults.append(str(error))
            continue
        if not files:
            faults.append(f"{path}: No file in it is called NAME{SUFFIXES[0]}.")
        for file in files:
            try:
                local = read_local(file)
            except TemplateError as error:
                faults.append(f"{file}: {error}")
                continue
            if not (first := found.setdefault(local.name.lower(), local)).path.samefile(file):
                faults.append(f"{file}: {first.path} is the same prompt.")
    return list(found.values()), faults


class Record:
    """It tells an edit here from one on the server. It is meant to be committed with the files."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / RECORD
        try:
            stored = json.loads(read_text(self._path))["prompts"] if self._path.exists() else {}
            self._fingerprints: dict[str, str] = dict(stored)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ButforError(
                f"{self._path} is damaged, perhaps by a merge. Take either side of it, or delete it."
            ) from None

    def get(self, name: str) -> str | None:
        return self._fingerprints.get(name)

    def note(self, name: str, file: PromptFile) -> None:
        if self.get(name) != fingerprint(file):
            self._fingerprints[name] = fingerprint(file)
            written = json.dumps({"prompts": self._fingerprints}, indent=2, sort_keys=True)
            write_text(self._path, written + "\n")
