"""The steps that a task's outcome depends on, across traces, and the agents that took them."""

from dataclasses import dataclass, field
from typing import Literal

from butfor.server.model.span import SpanRef

NodeRole = Literal[
    "request",
    "source",
    "memory",
    "version",
    "proposal",
    "normalization",
    "decision",
    "attempt",
    "missing",
    "step",
    "state",
    "claim",
]
# `link` is a next stage that lies in another trace, and `outcome` leads to what the source of truth holds.
Relation = Literal["value", "revision", "version", "stage", "link", "outcome"]


@dataclass(slots=True)
class CausalNode:
    id: int  # its index; every edge leads to a higher one
    role: NodeRole
    title: str
    detail: str
    span: SpanRef  # its evidence; for a missing step, that of a good run
    agent: str | None
    findings: list[int] = field(default_factory=list)  # indexes into the explanation's findings
    is_source: bool = False  # a finding names it as where the harm entered
    is_factor: bool = False  # a control that let the harm through
    verified: bool = False
    is_as_expected: bool | None = None  # of a final state; None where it is not known


@dataclass(slots=True)
class CausalEdge:
    source: int
    target: int
    relation: Relation
    label: str  # the arguments that it carries, or the time that passed


@dataclass(slots=True)
class Agent:
    name: str
    span: SpanRef
    calls: int
    findings: list[int]


@dataclass(slots=True)
class Handoff:
    source: str
    target: str
    span: SpanRef  # of the first
    count: int
    scope: str | None  # what the target was permitted to do


@dataclass(slots=True)
class CausalGraph:
    nodes: list[CausalNode] = field(default_factory=list)
    edges: list[CausalEdge] = field(default_factory=list)
    omitted_writes: int = 0
    agents: list[Agent] = field(default_factory=list)
    handoffs: list[Handoff] = field(default_factory=list)
