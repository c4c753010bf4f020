"""The server's reply about what sets failing runs apart. A newer server may add keys."""

from typing import TypedDict


class Trait(TypedDict):
    field: str
    value: str
    present: bool


class Rate(TypedDict):
    runs: int
    failed: int
    low: float
    high: float


class Factor(TypedDict):
    traits: list[Trait]
    condition: str
    filter: str
    failed_filter: str
    having: Rate
    others: Rate
    difference: float
    difference_low: float
    difference_high: float
    p_value: float
    first_at: str | None
    explained_by: list[str]


class WhatChanged(TypedDict):
    summary: str
    failing: str
    runs: int
    failed: int
    candidates: int
    factors: list[Factor]
    notes: list[str]
