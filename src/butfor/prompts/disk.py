"""The last version that the server gave for each label, for a process that starts while it is away."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from butfor.files import whole_file
from butfor.sdk.faults import warn
from butfor.templates import Template


class Wanted(NamedTuple):
    name: str
    label: str | None
    version: int | None

    def __str__(self) -> str:
        which = f"the label “{self.label}”" if self.label else f"version {self.version}"
        return f"{which} of the prompt “{self.name}”"


class Stored(NamedTuple):
    version: int
    template: Template

    @classmethod
    def parse(cls, document: bytes) -> "Stored | None":
        """None for what is not a prompt, such as a proxy's page or half a file."""
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(document), dict) and type(fields.get("version")) is int:
                return cls(fields["version"], Template.from_json(fields))
        return None


class Disk:
    def __init__(self, spool_folder: Path, owner: tuple[str, ...]) -> None:
        self._folder = spool_folder / "prompts"
        self._owner = owner  # a folder that the application names may serve several projects

    def _path(self, wanted: Wanted) -> Path:
        digest = hashlib.sha256(json.dumps([*self._owner, *wanted]).encode()).hexdigest()
        return self._folder / f"{wanted.name}.{digest[:32]}.json"

    def read(self, wanted: Wanted) -> bytes:
        try:
            return self._path(wanted).read_bytes()
        except OSError:
            return b""

    def keep(self, wanted: Wanted, document: bytes) -> None:
        if self.read(wanted) == document:
            return
        try:
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with whole_file(self._path(wanted), private=True) as file:
                file.write(document)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            warn("Butfor cannot keep prompts on disk (%s), so a restart needs the server.", error)

    def remove(self, wanted: Wanted) -> None:
        with suppress(OSError):
            self._path(wanted).unlink()
