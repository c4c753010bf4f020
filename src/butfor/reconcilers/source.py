"""What every kind of source has in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import Field

from butfor.reconcilers.credentials import Credentials
from butfor.reconcilers.records import Found
from butfor.reconcilers.work import MAX_TIMEOUT_SECONDS, Expecting, SourceKind, Strict


class SourceSettings(Strict):
    kind: SourceKind
    timeout: float = Field(10, gt=0, le=MAX_TIMEOUT_SECONDS)
    concurrency: int = Field(4, ge=1, le=64)


class Lookup(Expecting, ABC):
    """One reconciler's table in the file."""

    source: str

    @abstractmethod
    def templates(self) -> Any:
        """All that takes values from an action."""


S = TypeVar("S", bound=SourceSettings)
L = TypeVar("L", bound=Lookup)


class Source(ABC, Generic[S, L]):
    """Making one contacts nothing. A ValueError then, or from `accept`, is a mistake in the file."""

    settings_type: ClassVar[type[SourceSettings]]
    lookup_type: ClassVar[type[Lookup]]

    def __init__(self, name: str, settings: S, folder: Path) -> None:
        self.name, self.settings, self.folder = name, settings, folder
        self.credentials = Credentials()

    def accept(self, lookup: L) -> None:
        """Prepare for a lookup that the file declares."""

    @abstractmethod
    def read(self, lookup: L, values: Mapping[str, Any]) -> Found: ...

    @abstractmethod
    def probe(self, lookup: L) -> str:
        """Try as much as can be tried without an action, and say what that was."""

    def close(self) -> None:
        """Give up its connections."""
