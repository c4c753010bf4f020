"""Counts of the runs that have a field's value, as the store hands them to the statistics."""

from dataclasses import dataclass

Feature = tuple[str, str]  # a filter's field and one of its values


@dataclass(frozen=True, slots=True)
class Tally:
    """The runs of one task fail together, so tests count tasks. A run with no task id is its own."""

    runs: int
    failed_runs: int
    tasks: int
    failed_tasks: int
    fingerprint: int  # the sum of the runs' hashes, modulo 2**64


@dataclass(frozen=True, slots=True)
class FeatureGroup:
    """Features that the very same runs have."""

    features: list[Feature]
    tally: Tally
    first_ns: int


@dataclass(frozen=True, slots=True)
class Combination:
    """The tasks that have exactly these among the features asked about."""

    features: frozenset[Feature]
    tasks: int
    failed_tasks: int
