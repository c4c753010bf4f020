"""A price that a project sets for a model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Price:
    """USD per million tokens. A cache price that is None is the input price."""

    model: str  # a name, or a prefix that ends in *
    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


@dataclass(frozen=True, slots=True)
class ListedPrice:
    """What a model costs, in USD per million tokens."""

    input: float
    output: float
    source: Literal["project", "bundled"]
