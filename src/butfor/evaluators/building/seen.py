"""One span, with what is needed to make a step of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from butfor.contract.masks import is_masked
from butfor.contract.shapes.content import MEDIA_PREFIX, Content
from butfor.evaluators.trajectory import Side, TrajectoryStep

_STAND_INS = ("[erased]", MEDIA_PREFIX)


@dataclass(slots=True)
class SeenSpan:
    """`step` comes with its kind, name, ids, error, versions and usage, and is completed from the rest."""

    step: TrajectoryStep
    content: Content
    facts: Mapping[str, Any]  # the contract's attributes that hold no content
    start_ns: int = 0
    end_ns: int = 0
    is_sdk: bool = False  # the SDK says what it leaves out, so an absent value may really have been None
    is_paused: bool = False
    is_verified: bool = False  # of a decision
    context: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    lost: set[Side] = field(default_factory=set)  # known to have been taken, in whole or in part

    def fact(self, name: str) -> str | None:
        value = self.facts.get(name)
        return None if value in (None, "") else str(value)


def has_holes(value: Any) -> bool:
    """Whether a part of the value was masked, cut, erased or stored as a file."""
    if isinstance(value, dict):
        return any(map(has_holes, value.values()))
    if isinstance(value, list):
        return any(map(has_holes, value))
    return isinstance(value, str) and (is_masked(value) or any(mark in value for mark in _STAND_INS))


def is_cut_json(value: Any) -> bool:
    """A sender's limit on the length of attributes leaves the start of a document, and no mark."""
    return isinstance(value, str) and value.startswith(('{"', '[{"')) and value.count("{") > value.count("}")
