"""Reads and writes of an agent's memory."""

from typing import ClassVar, Self, Unpack

from butfor.contract import attributes as names
from butfor.contract.kinds import MemoryOperation, MemoryValidation
from butfor.sdk.content import Attributes
from butfor.sdk.fields import COMMON, StepFields, Writers, content, label
from butfor.sdk.steps import Step


class _MemoryStep(Step):
    kind = "memory"
    operation: ClassVar[MemoryOperation]

    def describe(self, attributes: Attributes) -> str:
        attributes[names.MEMORY_OPERATION] = self.operation
        attributes[names.MEMORY_KEY] = self.name
        return f"{self.operation} memory"


class MemoryReadFields(StepFields, total=False):
    revision: object
    content: object


class MemoryReadStep(_MemoryStep):
    operation = "read"
    writers: ClassVar[Writers] = {
        **COMMON,
        "revision": label(names.MEMORY_REVISION),
        "content": content(names.MEMORY_CONTENT),
    }

    def set(self, **fields: Unpack[MemoryReadFields]) -> Self:
        return self.record(fields)

    def returned(self, result: object) -> None:
        if not self.has("content"):
            self.record({"content": result})


def memory_read(key: object, /, **fields: Unpack[MemoryReadFields]) -> MemoryReadStep:
    """A read. Its key and revision lead an explanation to the run that wrote it."""
    return MemoryReadStep(str(key), fields)


class MemoryWriteFields(MemoryReadFields, total=False):
    previous_revision: object
    proposed: object
    validation: MemoryValidation | None
    retention_class: str | None


class MemoryWriteStep(_MemoryStep):
    operation = "write"
    is_evidence = True
    writers: ClassVar[Writers] = {
        **MemoryReadStep.writers,
        "previous_revision": label(names.MEMORY_PREVIOUS_REVISION),
        "proposed": content(names.MEMORY_PROPOSED),
        "validation": label(names.MEMORY_VALIDATION),
        "retention_class": label(names.MEMORY_RETENTION_CLASS),
    }

    def set(self, **fields: Unpack[MemoryWriteFields]) -> Self:
        return self.record(fields)


def memory_write(key: object, /, **fields: Unpack[MemoryWriteFields]) -> MemoryWriteStep:
    """A write. `proposed` is the content before it was validated."""
    return MemoryWriteStep(str(key), fields)
