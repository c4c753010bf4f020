"""What sets failing runs apart from the others. The API serves these as they are."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Trait:
    field: str  # as a filter names it: "release", "artifact.prompt.main", "attr.cloud.region"
    value: str
    present: bool  # False stands for the runs that lack the value


@dataclass(frozen=True, slots=True)
class Rate:
    """`low` and `high` bound the share that fails, with 95% confidence."""

    runs: int
    failed: int
    low: float
    high: float


@dataclass(slots=True)
class Factor:
    traits: list[Trait]  # several where the very same runs have them all
    condition: str  # the first trait, as a filter
    filter: str  # the selected runs that have it
    failed_filter: str  # those of them that failed
    having: Rate
    others: Rate
    difference: float  # between the shares that fail
    difference_low: float
    difference_high: float
    p_value: float  # corrected for the number of candidates
    first_at: datetime | None  # of the first run that has the trait; None where the trait is a lack
    explained_by: list[str]  # the conditions of stronger factors, where it adds nothing to them


@dataclass(slots=True)
class WhatChanged:
    summary: str
    failing: str  # the filter that says which runs failed
    runs: int
    failed: int
    candidates: int
    factors: list[Factor]  # the strongest first, and those that are explained by others last
    notes: list[str]
