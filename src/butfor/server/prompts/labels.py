"""Moving labels. Each move is a row, and no row is ever changed."""

from typing import Any

from sqlalchemy import Row, func, select

from butfor.redaction import redact_text
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.prompts.model import LabelAction, LabelChange
from butfor.server.prompts.rows import PromptRows, writing
from butfor.server.store.records import Records
from butfor.server.store.tables.prompts import prompt_label_moves as moves
from butfor.server.store.tables.prompts import prompt_versions as versions
from butfor.templates import LATEST, label_fault
from butfor.templates.differences import breaking_changes

MAX_LABELS = 200


class Labels:
    """With `expected`, a change is made only if the label is at that version. 0 means that it is not set."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def move(
        self, scope: Scope, name: str, label: str, version: int, expected: int | None = None, note: str = ""
    ) -> LabelChange:
        with writing(self._records, scope, name) as rows:
            last = _last_move(rows, label)
            rows.version(version, versions.c.version)
            if last and last.to_version == version:  # also a request sent again after its reply was lost
                return LabelChange(name, label, version, version, False, [])
            _require_at(rows, label, last, expected)
            if not (last and last.to_version) and len(rows.labels()) >= MAX_LABELS:
                raise ConflictError(f"A prompt has up to {MAX_LABELS} labels. Remove one first.")
            return _add(rows, label, "move", last, version, last.sequence if last else None, note)

    def roll_back(
        self, scope: Scope, name: str, label: str, expected: int | None = None, note: str = ""
    ) -> LabelChange:
        """Undo the last move that has not been undone, so that each rollback goes further back."""
        with writing(self._records, scope, name) as rows:
            if not (last := _last_move(rows, label)):
                raise rows.unknown_label(label)
            _require_at(rows, label, last, expected)
            if not (target := rows.rollback_target(last)):
                raise ConflictError(
                    f"“{label}” of “{name}” has no earlier version to go back to. "
                    "Move it to the version that you want."
                )
            return _add(rows, label, "rollback", last, target.to_version, target.back_to, note)

    def remove(self, scope: Scope, name: str, label: str, expected: int | None = None) -> LabelChange:
        with writing(self._records, scope, name) as rows:
            if not ((last := _last_move(rows, label)) and last.to_version):
                raise rows.unknown_label(label)
            _require_at(rows, label, last, expected)
            return _add(rows, label, "remove", last, None, last.sequence, "")


def _last_move(rows: PromptRows, label: str) -> Row[Any] | None:
    rows.require_not_archived()
    if label == LATEST:
        raise BadQuestionError(f"“{LATEST}” is always the newest version, and cannot be moved or removed.")
    if fault := label_fault(label):
        raise BadQuestionError(fault)
    return rows.last_move(label)


def _require_at(rows: PromptRows, label: str, last: Row[Any] | None, expected: int | None) -> None:
    present = (last.to_version if last else None) or 0
    if expected is not None and expected != present:
        found, wanted = (f"at version {number}" if number else "not set" for number in (present, expected))
        raise ConflictError(
            f"“{label}” of “{rows.name}” is {found}, and was expected to be {wanted}. Nothing was changed."
        )


def _add(
    rows: PromptRows,
    label: str,
    action: LabelAction,
    last: Row[Any] | None,
    version: int | None,
    back_to: int | None,
    note: str,
) -> LabelChange:
    before = last.to_version if last else None
    sequence = rows.connection.scalar(select(func.max(moves.c.sequence)).where(rows.within(moves))) or 0
    move = {
        "sequence": sequence + 1,
        "label": label,
        "action": action,
        "from_version": before,
        "to_version": version,
        "back_to": back_to,
        "moved_ns": rows.touch(),
        "actor": rows.scope.actor,
        "note": redact_text(note),
    }
    rows.connection.execute(moves.insert(), rows.key | move)
    warnings = breaking_changes(rows.template(before), rows.template(version)) if before and version else []
    return LabelChange(rows.name, label, before, version, True, warnings)
