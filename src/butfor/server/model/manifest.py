"""What a release should use, and how its runs departed from that."""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from butfor.contract.kinds import GuardrailMode
from butfor.server.model.model_names import spellings, undated

ANY = "*"
OWNER_OF_THE_AGENT = "agent"
# A manifest's sections, and the type of part that each lists.
SECTIONS = {
    "models": "model",
    "prompts": "prompt",
    "toolkits": "toolkit",
    "tools": "tool_schema",
    "adapters": "adapter",
    "indexes": "index",
    "embedders": "embedder",
    "rerankers": "reranker",
    "policies": "policy",
    "flags": "flag",
}
SECTION_OF = {part_type: section for section, part_type in SECTIONS.items()} | {"guardrail": "guardrails"}
_TYPE_OF = {section: part_type for part_type, section in SECTION_OF.items()}

Listed = dict[str, list[str]] | None  # the versions allowed, by name. None leaves the section unchecked
LabelMoves = list[tuple[int, int | None]]  # when a label was moved, and to which version; oldest first
DriftKind = Literal[
    "undeclared", "other_version", "guardrail_absent", "guardrail_in_shadow", "guardrail_enforcing"
]


@dataclass(slots=True)
class DeclaredGuardrail:
    mode: GuardrailMode = "enforcing"
    version: list[str] = field(default_factory=lambda: [ANY])
    tools: list[str] = field(default_factory=list)  # it is due only in runs that call one of these
    required: bool = True


@dataclass(slots=True)
class Manifest:
    agent: str
    release: str
    models: Listed = None
    prompts: Listed = None  # a label stands for the version that it pointed at
    toolkits: Listed = None
    tools: Listed = None
    adapters: Listed = None
    indexes: Listed = None
    embedders: Listed = None
    rerankers: Listed = None
    policies: Listed = None
    flags: Listed = None
    guardrails: dict[str, DeclaredGuardrail] = field(default_factory=dict)
    owners: dict[str, str] = field(default_factory=dict)  # by "agent", or such as "tools.refund"

    @property
    def owners_by_part(self) -> dict[str, str]:
        """By a key such as "tool_schema.refund", or "" for the agent."""
        keys = (key.partition(".") for key in self.owners)
        parts = (f"{_TYPE_OF[section]}.{name}" if name else "" for section, _, name in keys)
        return dict(zip(parts, self.owners.values(), strict=True))

    def listed(self, part_type: str) -> Listed:
        if part_type == "guardrail":
            return {name: guardrail.version for name, guardrail in self.guardrails.items()}
        listed: Listed = getattr(self, SECTION_OF[part_type]) if part_type in SECTION_OF else None
        return _with_snapshots(listed) if listed and part_type in ("model", "embedder") else listed


def _with_snapshots(models: dict[str, list[str]]) -> dict[str, list[str]]:
    """To list gpt-4o-2024-08-06 is to allow that version of gpt-4o."""
    listed = dict(models)
    for name in models:
        if (model := undated(name)) != name:
            listed[model] = [*listed.get(model, ()), *spellings(name)]
    return listed


@dataclass(slots=True)
class Declaration:
    agent: str
    release: str
    revision: int
    manifest: Manifest | None  # None: it was withdrawn
    note: str
    actor: str
    declared_by: str
    declared_at: datetime


@dataclass(slots=True)
class SavedManifest:
    created: bool  # false if it is the same as the revision in force
    declaration: Declaration


@dataclass(slots=True)
class Drift:
    kind: DriftKind
    type: str
    name: str
    declared: list[str]
    seen: str | None  # a version or a mode
    runs: int
    filter: str
    summary: str


@dataclass(slots=True)
class DriftReport:
    agent: str
    release: str
    declaration: Declaration | None  # in force at the end of the period; None for a manifest that was sent
    runs: int  # that were held against a manifest
    drift: list[Drift]
    is_cut: bool  # there is more drift than is listed
    lag_seconds: float


@dataclass(slots=True)
class Declared:
    """What manifests and labels said when a task ran."""

    manifests: dict[tuple[str, str, str], Declaration] = field(default_factory=dict)  # trace, agent, release
    labels: dict[tuple[str, str], LabelMoves] = field(default_factory=dict)  # by prompt and label


def in_force(history: list[Declaration], when: datetime) -> Declaration | None:
    """`history` is oldest first."""
    past = bisect_right(history, when, key=lambda declaration: declaration.declared_at)
    return history[past - 1] if past and history[past - 1].manifest else None
