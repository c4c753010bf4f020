"""Saving versions, and archiving and deleting prompts."""

import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from sqlalchemy import func, select

from butfor.redaction import redact_text
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.prompts.model import SavedPrompt
from butfor.server.prompts.rows import IS_STANDING, PromptRows, writing
from butfor.server.prompts.views import Views
from butfor.server.store.records import Records
from butfor.server.store.tables.prompts import prompt_label_moves as moves
from butfor.server.store.tables.prompts import prompt_versions as versions
from butfor.server.store.tables.prompts import prompts
from butfor.templates import LATEST, PromptWarning, Template, check, name_fault


class SecretError(BadQuestionError):
    """Nothing was stored."""


def stored_content(template: Template, warnings: list[PromptWarning]) -> dict[str, Any]:
    return {"digest": template.digest, "content": template.to_json(), "warnings": list(map(asdict, warnings))}


class PromptWriter:
    def __init__(self, records: Records, names: Callable[[Scope], dict[str, str]]) -> None:
        self._records = records
        self._names = names

    def save(
        self,
        scope: Scope,
        name: str,
        template: Template,
        note: str = "",
        description: str | None = None,
        base_version: int | None = None,
        allow_secrets: bool = False,
    ) -> SavedPrompt:
        """With `base_version`, only if that is still the latest. 0 means that the prompt is new."""
        if fault := name_fault(name):
            raise BadQuestionError(fault)
        warnings, names = check(template), self._names(scope)
        with writing(self._records, scope, name) as rows:
            latest = rows.latest()
            is_new = not latest or rows.version(latest, versions.c.digest).digest != template.digest
            if is_new:
                _require_base(rows, latest, base_version)
                if not allow_secrets:
                    _require_no_secret(warnings)
                _add_version(rows, template, warnings, note)
            if description is not None and redact_text(description) != rows.prompt().description:
                rows.require_not_archived()
                rows.touch(description=redact_text(description))
            return SavedPrompt(is_new, Views(rows, names).version(rows.version(LATEST)))

    def update(self, scope: Scope, name: str, description: str | None, archived: bool | None) -> None:
        with writing(self._records, scope, name) as rows:
            values = {"description": description and redact_text(description), "archived": archived}
            rows.touch(**{column: value for column, value in values.items() if value is not None})

    def delete(self, scope: Scope, name: str, version: int | None = None) -> None:
        """One version, or all. The prompt goes with its last."""
        with writing(self._records, scope, name) as rows:
            rows.version(LATEST if version is None else version, versions.c.version)
            if in_use := [f"“{move.label}”" for move in rows.labels() if version in (None, move.to_version)]:
                what = f"“{name}”" if version is None else f"version {version} of “{name}”"
                raise ConflictError(
                    f"Applications may be fetching {what}: it has the label {', '.join(in_use)}. "
                    "Remove or move the label first."
                )
            chosen = [] if version is None else [versions.c.version == version]
            emptied = dict.fromkeys(("digest", "note", "warnings", "content")) | {"deleted_ns": rows.touch()}
            run = rows.connection.execute
            run(versions.update().where(rows.within(versions), IS_STANDING, *chosen), emptied)
            if not rows.latest():
                run(moves.update().where(rows.within(moves)), {"note": ""})
                run(prompts.delete().where(rows.within(prompts)))


def _require_base(rows: PromptRows, latest: int, base_version: int | None) -> None:
    if base_version is None or base_version == latest:
        return
    if not latest:
        rows.prompt()
    if not base_version:
        raise ConflictError(f"There is a prompt “{rows.name}” already. Edit it, or choose another name.")
    raise ConflictError(
        f"This edit began from version {base_version} of “{rows.name}”, and the latest is now {latest}. "
        f"Look at what changed, and then save it on top of version {latest}."
    )


def _require_no_secret(warnings: list[PromptWarning]) -> None:
    if places := [warning.place for warning in warnings if warning.kind == "secret"]:
        raise SecretError(
            f"Nothing was saved: there seems to be a secret or a card number in {'; '.join(places)}. "
            "Take it out. If it is only an example, save with `allow_secrets`."
        )


def _add_version(rows: PromptRows, template: Template, warnings: list[PromptWarning], note: str) -> None:
    if not rows.find():
        _create(rows)
    rows.require_not_archived()
    version = {
        "version": rows.last_number() + 1,
        "created_ns": rows.touch(),
        "actor": rows.scope.actor,
        "type": template.type,
        "masked": False,
        "note": redact_text(note),
    }
    rows.connection.execute(versions.insert(), rows.key | version | stored_content(template, warnings))


def _create(rows: PromptRows) -> None:
    alike = prompts.c.project == rows.scope.project, func.lower(prompts.c.name) == rows.name.lower()
    if other := rows.connection.scalar(select(prompts.c.name).where(*alike)):
        raise ConflictError(
            f"There is a prompt “{other}”. As files, names that differ only in letter case would clash."
        )
    now_ns = time.time_ns()
    new = {"description": "", "archived": False, "created_ns": now_ns, "changed_ns": now_ns}
    rows.connection.execute(prompts.insert(), rows.key | new)
