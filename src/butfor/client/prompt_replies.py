"""The server's replies about prompts. A newer server may add keys."""

from typing import Any, Literal, TypedDict


class PromptWarning(TypedDict):
    kind: str
    place: str
    message: str


class DiffLine(TypedDict):
    change: Literal["same", "added", "removed"]
    text: str


class DiffSection(TypedDict):
    part: str
    title: str
    change: Literal["added", "removed", "changed"]
    lines: list[DiffLine]


class PromptLabel(TypedDict):
    label: str
    version: int
    moved_at: str
    actor: str
    actor_name: str
    rollback_version: int | None


class Prompt(TypedDict):
    name: str
    description: str
    type: Literal["text", "chat"]
    latest_version: int
    versions: int
    labels: list[PromptLabel]
    archived: bool
    created_at: str
    changed_at: str


class PromptVersionSummary(TypedDict):
    name: str
    version: int
    digest: str
    type: Literal["text", "chat"]
    model: str | None
    labels: list[str]
    note: str
    actor: str
    actor_name: str
    created_at: str
    warnings: list[PromptWarning]
    masked: bool


class PromptVersion(PromptVersionSummary):
    text: str | None
    messages: list[dict[str, Any]] | None
    parameters: dict[str, Any]
    tools: list[dict[str, Any]]
    variables: list[str]
    placeholders: list[str]


class SavedPrompt(TypedDict):
    created: bool
    version: PromptVersion


class PromptCheck(TypedDict):
    problem: str | None
    digest: str | None
    variables: list[str]
    placeholders: list[str]
    warnings: list[PromptWarning]
    rendered: list[dict[str, Any]] | None
    render_problem: str | None
    diff: "PromptDiff | None"


class LabelMove(TypedDict):
    label: str
    action: str
    from_version: int | None
    to_version: int | None
    note: str
    actor: str
    actor_name: str
    moved_at: str


class LabelChange(TypedDict):
    name: str
    label: str
    from_version: int | None
    to_version: int | None
    changed: bool
    warnings: list[str]


class PromptDiff(TypedDict):
    name: str
    from_version: int
    to_version: int
    sections: list[DiffSection]
    added_variables: list[str]
    removed_variables: list[str]
    warnings: list[str]
