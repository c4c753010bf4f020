"""From rows to replies."""

from typing import Any

from sqlalchemy import Row, func, select

from butfor.server.model.time import moment
from butfor.server.prompts.model import LabelMove, Prompt, PromptLabel, PromptVersion, PromptVersionSummary
from butfor.server.prompts.rows import IS_STANDING, PromptRows
from butfor.server.store.tables.prompts import prompt_versions as versions
from butfor.templates import LATEST, PromptWarning, Template


class Views:
    def __init__(self, rows: PromptRows, names: dict[str, str]) -> None:
        self._rows = rows
        self._names = names
        self._labels = rows.labels()

    def prompt(self) -> Prompt:
        rows = self._rows
        row, latest = rows.prompt(), rows.version(LATEST, versions.c.version, versions.c.type)
        count = rows.connection.scalar(select(func.count()).where(rows.within(versions), IS_STANDING))
        return Prompt(
            *(row.name, row.description, latest.type, latest.version, count or 0),
            labels=[self._label(move) for move in self._labels],
            archived=row.archived,
            created_at=moment(row.created_ns),
            changed_at=moment(row.changed_ns),
        )

    def summary(self, row: Row[Any]) -> PromptVersionSummary:
        return PromptVersionSummary(**self._summary(row))

    def version(self, row: Row[Any]) -> PromptVersion:
        template = Template.from_json(row.content)
        needs = {"variables": list(template.variables), "placeholders": list(template.placeholders)}
        return PromptVersion(**self._summary(row) | row.content | needs)

    def move(self, row: Row[Any]) -> LabelMove:
        return LabelMove(
            *(row.label, row.action, row.from_version, row.to_version, row.note),
            *(row.actor, self._name_of(row.actor), moment(row.moved_ns)),
        )

    def _label(self, move: Row[Any]) -> PromptLabel:
        target = self._rows.rollback_target(move)
        return PromptLabel(
            *(move.label, move.to_version, moment(move.moved_ns), move.actor, self._name_of(move.actor)),
            rollback_version=target.to_version if target else None,
        )

    def _summary(self, row: Row[Any]) -> dict[str, Any]:
        stored = ("name", "version", "digest", "type", "note", "actor", "masked")
        return {name: getattr(row, name) for name in stored} | {
            "model": row.content["model"],
            "labels": [move.label for move in self._labels if move.to_version == row.version],
            "actor_name": self._name_of(row.actor),
            "created_at": moment(row.created_ns),
            "warnings": [PromptWarning(**warning) for warning in row.warnings],
        }

    def _name_of(self, actor: str) -> str:
        return self._names.get(actor, "Someone who has left")
