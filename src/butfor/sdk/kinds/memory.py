"""Reads and writes of an agent's memory."""

from typing import ClassVar, Literal, Self, Unpack

from butfor.contract import attributes as names
from butfor.sdk.content import Attributes
from butfor.sdk.fields import COMMON, StepFields, Writers, content, label
from butfor.sdk.steps import Step


class MemoryReadFields(StepFields, total=False):
    revision: object
    content: object


class MemoryReadStep(Step):
    kind = "memory"
    writers: ClassVar[Writers] = {
        **COMMON,
        "revision": label(names.MEMORY_REVISION),
        "content": content(names.MEMORY_CONTENT),
    }

    def set(self, **fields: Unpack[MemoryReadFields]) -> Self:
        return self.record(fields)

    def describe(self, attributes: Attributes) -> str:
        attributes[names.MEMORY_OPERATION] = "read"
        attributes[names.MEMORY_KEY] = self.name
        return "read memory"

    def returned(self, result: object) -> None:
        if not self.has("content"):
            self.record({"content": result})


def memory_read(key: object, /, **fields: Unpack[MemoryReadFields]) -> MemoryReadStep:
    """A read. Its key and revision lead an explanation to the run that wrote it."""
    return MemoryReadStep(str(key), fields)


class MemoryWriteFields(StepFields, total=False):
    revision: object
    content: object
    previous_revision: object
    proposed: object
    validation: Literal["passed", "failed", "skipped"] | None
    retention_class: str | None


class MemoryWriteStep(Step):
    kind = "memory"
    is_evidence = True
    writers: ClassVar[Writers] = {
        **COMMON,
        "revision": label(names.MEMORY_REVISION),
        "content": content(names.MEMORY_CONTENT),
        "previous_revision": label(names.MEMORY_PREVIOUS_REVISION),
        "proposed": content(names.MEMORY_PROPOSED),
        "validation": label(names.MEMORY_VALIDATION),
        "retention_class": label(names.MEMORY_RETENTION_CLASS),
    }

    def set(self, **fields: Unpack[MemoryWriteFields]) -> Self:
        return self.record(fields)

    def describe(self, attributes: Attributes) -> str:
        attributes[names.MEMORY_OPERATION] = "write"
        attributes[names.MEMORY_KEY] = self.name
        return "write memory"


def memory_write(key: object, /, **fields: Unpack[MemoryWriteFields]) -> MemoryWriteStep:
    """A write. `proposed` is the content before it was validated."""
    return MemoryWriteStep(str(key), fields)
