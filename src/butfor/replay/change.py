"""The one thing that a but-for replay changes."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

ChangeKind = Literal["memory", "tool", "document", "prompt", "model"]

MAX_REPEATS = 1000
MASKED = "masked"  # the code of the note that a run got a value with a mask in it


@dataclass(frozen=True, slots=True)
class Change:
    """A suspect, and what takes its place."""

    kind: ChangeKind
    name: str  # the memory's key, the tool, the document's id, the prompt or the model
    span_id: str = ""  # of a tool: the one recorded call whose result changes. Without it, all
    original: str | None = None  # the recorded revision or version
    version: str | None = None  # the revision, version or model that takes its place
    value: Any = None  # what the memory holds, the tool returns or the document says instead
    absent: bool = False  # the memory is empty, or the document is not found
    applies: bool = True  # if not, nothing changes, but the model is live from where it would have

    def withheld(self) -> Self:
        """For the runs to compare with, which must have the model live from the same point."""
        return replace(self, applies=False)

    @property
    def suspect(self) -> str:
        match self.kind:
            case "memory":
                return (
                    f"revision {self.original} of memory {self.name}"
                    if self.original
                    else f"memory {self.name}"
                )
            case "tool":
                return f"the result of {self.name}"
            case "prompt" if self.original:
                return f"version {self.original} of prompt {self.name}"
        return f"{self.kind} {self.name}"

    @property
    def arms(self) -> tuple[str, str]:
        """Each follows a count, as in "10 of 10 with revision 7"."""
        match self.kind:
            case "memory":
                recorded = f"with revision {self.original}" if self.original else "with the recorded memory"
                other = f"with revision {self.version}" if self.version else "with other content"
            case "tool":
                recorded, other = f"with the recorded result of {self.name}", "with another"
            case "document":
                recorded, other = f"with document {self.name}", "with other content"
            case "prompt":
                recorded, other = f"with version {self.original}", f"with version {self.version}"
            case "model":
                recorded, other = f"with {self.name}", f"with {self.version}"
        return recorded, "without" if self.absent else other
