"""A case as a row of `dataset_cases`, and back."""

import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row

from butfor import evaluators
from butfor.contract.jsontext import whole_characters
from butfor.datasets.case import Case
from butfor.server.evaluation.datasets.model import DatasetCase
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.store.subjects import Subjects

MAX_CASE_BYTES = 16 * 2**20


@dataclass(frozen=True, slots=True)
class CaseRow:
    key: str
    digest: str
    source_trace_id: str | None
    steps: int | None
    body: str
    recording: str | None


def json_text(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text if text.isascii() else whole_characters(text)


def row_of(subjects: Subjects, scope: Scope, case: Case) -> CaseRow:
    value = case.to_json()
    source, recorded = value.pop("source_trace_id"), value.pop("recording")
    body, recording = json_text(value), json_text(recorded) if recorded else None
    whole = f"{body}\n{recording}"
    if len(whole.encode()) > MAX_CASE_BYTES:
        raise BadQuestionError(f"The case “{case.id}” is larger than {MAX_CASE_BYTES // 2**20} MiB.")
    steps = len(case.recording.steps) if case.recording else None
    return CaseRow(subjects.mark(scope, case.id), subjects.mark(scope, whole), source, steps, body, recording)


def _in_words(criteria: list[dict[str, Any]]) -> list[str]:
    """An erasure may have taken a value out of one."""
    try:
        return list(map(evaluators.describe, criteria))
    except evaluators.SpecError:
        return list(map(json_text, criteria))


def stored_case(row: Row[Any]) -> DatasetCase:
    body = json.loads(row.body)
    return DatasetCase(
        **body,
        criteria_in_words=_in_words(body["criteria"]),
        source_trace_id=row.source_trace_id,
        recording=json.loads(row.recording) if row.recording else None,
        recorded_steps=row.steps,
        changed_in=row.since,
    )


def as_case(stored: DatasetCase) -> Case:
    return Case.from_json({name: getattr(stored, name) for name in Case.__dataclass_fields__})


def unsaved(case: Case, *, with_recording: bool = True) -> DatasetCase:
    steps = len(case.recording.steps) if case.recording else None
    parts: dict[str, Any] = case.to_json() | ({} if with_recording else {"recording": None})
    return DatasetCase(
        **parts, criteria_in_words=_in_words(case.criteria), recorded_steps=steps, changed_in=0
    )
