"""What the API says of prompts."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from butfor.templates import PromptWarning
from butfor.templates.differences import DiffSection
from butfor.templates.template import TemplateType

LabelAction = Literal["move", "rollback", "remove"]


@dataclass(slots=True)
class PromptLabel:
    label: str
    version: int
    moved_at: datetime
    actor: str
    actor_name: str
    rollback_version: int | None  # where a rollback would take it


@dataclass(slots=True)
class Prompt:
    """`type` is that of the latest version, and `versions` is their number."""

    name: str
    description: str
    type: TemplateType
    latest_version: int
    versions: int
    labels: list[PromptLabel]
    archived: bool
    created_at: datetime
    changed_at: datetime


@dataclass(slots=True)
class PromptVersionSummary:
    name: str
    version: int
    digest: str
    type: TemplateType
    model: str | None
    labels: list[str]
    note: str
    actor: str
    actor_name: str
    created_at: datetime
    warnings: list[PromptWarning]
    masked: bool  # an erasure took a person's identifier out of its content


@dataclass(slots=True)
class PromptVersion(PromptVersionSummary):
    text: str | None
    messages: list[dict[str, Any]] | None
    parameters: dict[str, Any]
    tools: list[dict[str, Any]]
    variables: list[str]
    placeholders: list[str]


@dataclass(slots=True)
class FetchedPrompt:
    name: str
    version: int
    digest: str
    text: str | None
    messages: list[dict[str, Any]] | None
    model: str | None
    parameters: dict[str, Any]
    tools: list[dict[str, Any]]


@dataclass(slots=True)
class SavedPrompt:
    """Content that equals the latest version's makes no new one."""

    created: bool
    version: PromptVersion


@dataclass(slots=True)
class PromptCheck:
    """With a `problem`, saving would be refused, and nothing else is known."""

    problem: str | None
    digest: str | None = None
    variables: list[str] = field(default_factory=list)
    placeholders: list[str] = field(default_factory=list)
    warnings: list[PromptWarning] = field(default_factory=list)
    rendered: list[dict[str, Any]] | None = None  # messages, where values were given
    render_problem: str | None = None
    diff: "PromptDiff | None" = None  # where a prompt to compare with was named, and exists


@dataclass(slots=True)
class LabelMove:
    label: str
    action: LabelAction
    from_version: int | None
    to_version: int | None
    note: str
    actor: str
    actor_name: str
    moved_at: datetime


@dataclass(slots=True)
class LabelChange:
    name: str
    label: str
    from_version: int | None
    to_version: int | None
    changed: bool
    warnings: list[str]


@dataclass(slots=True)
class PromptDiff:
    """`warnings` say what would break an application that was written for `from_version`."""

    name: str
    from_version: int
    to_version: int  # 0 for content that is not saved
    sections: list[DiffSection]
    added_variables: list[str]
    removed_variables: list[str]
    warnings: list[str]
