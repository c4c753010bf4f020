"""A contract, and what a check of it finds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from butfor.contract.kinds import Kind
from butfor.errors import ButforError

MAX_SIBLINGS = 300  # steps within one step; each span is tried against them all

Fault = Literal["no_spans", "missing", "renamed", "kind", "moved", "field", "new"]


class ContractError(ButforError):
    """Nothing could be recorded or checked. The message says why."""


class Identity(NamedTuple):
    """What tells a step from its siblings. In a contract, a `*` in any of the texts stands for anything."""

    name: str
    kind: Kind
    tool: str = ""
    action: str = ""
    stage: str = ""

    def __str__(self) -> str:
        subject = self.tool or self.action
        about = [text for text in (subject, self.stage) if text not in self.name]
        return f"“{self.name}”" + (f" ({', '.join(about)})" if about else "")


@dataclass(slots=True, eq=False)
class Step:
    """It stands for any number of spans."""

    identity: Identity
    fields: tuple[str, ...] = ()  # on each of them
    once: tuple[str, ...] = ()  # on at least one of them in each run
    is_optional: bool = False
    steps: list["Step"] = field(default_factory=list)


@dataclass(slots=True)
class Contract:
    """The steps that every run must record, as a tree."""

    steps: list[Step]

    def walk(self) -> Iterator[tuple[Step, tuple[Step, ...]]]:
        """Each step with those around it, the outermost first."""
        return _walk(self.steps, ())


def _walk(steps: Sequence[Step], around: tuple[Step, ...]) -> Iterator[tuple[Step, tuple[Step, ...]]]:
    for step in steps:
        yield step, around
        yield from _walk(step.steps, (*around, step))


@dataclass(slots=True)
class Breach:
    """One way in which runs break a contract."""

    fault: Fault
    message: str
    step: list[str] = field(default_factory=list)  # its name in the contract, after those around it
    fields: list[str] = field(default_factory=list)
    trace_id: str | None = None  # of an example
    span_id: str | None = None


@dataclass(slots=True)
class Outcome:
    """What a check has found. A note is of a difference that breaks nothing."""

    runs: int
    spans: int
    breaches: list[Breach]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not self.breaches
