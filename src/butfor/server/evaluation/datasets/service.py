"""Datasets for the routes, and for the experiments that run over them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal

from butfor import evaluators
from butfor.contract.jsontext import parse_json
from butfor.datasets.case import Case, fault_in
from butfor.datasets.columns import Chosen
from butfor.datasets.errors import CaseFileError
from butfor.datasets.reading import CaseFile, id_from_input
from butfor.server.access.errors import ForbiddenError
from butfor.server.evaluation.datasets.changes import DatasetWriter, require_good_name
from butfor.server.evaluation.datasets.chat import Judged, as_chat, chat_report
from butfor.server.evaluation.datasets.exports import as_csv, as_json_lines
from butfor.server.evaluation.datasets.from_runs import FromRuns
from butfor.server.evaluation.datasets.masking import Masking
from butfor.server.evaluation.datasets.model import (
    ChatExportReport,
    Dataset,
    DatasetCase,
    DatasetChange,
    ImportColumn,
    ImportPreview,
    MadeCase,
)
from butfor.server.evaluation.datasets.rows import CaseRow, as_case, row_of, unsaved
from butfor.server.evaluation.datasets.store import DatasetStore
from butfor.server.evaluation.feedback.service import Feedback
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.errors import ConflictError
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts

ExportFormat = Literal["jsonl", "csv", "chat"]

_CASES_PREVIEWED = 5


@dataclass(frozen=True, slots=True)
class Upload:
    data: bytes
    columns: Chosen
    encoding: str | None
    replace_all: bool


def require_whole_project(scope: Scope) -> None:
    if scope.tenant:
        raise ForbiddenError("Datasets belong to the whole project, and you are confined to one tenant.")


class Datasets:
    def __init__(self, parts: Parts, trajectories: Trajectories, feedback: Feedback) -> None:
        self._parts = parts
        self._subjects = parts.stores.subjects
        self.store = DatasetStore(parts.stores.records, self._subjects)
        self.writer = DatasetWriter(parts.stores.records)
        self.from_runs = FromRuns(parts, trajectories, feedback)

    def get(self, scope: Scope, name: str, version: int | None = None) -> Dataset:
        require_whole_project(scope)
        return self.store.get(scope, name, version)

    def cases(self, scope: Scope, name: str, version: int | None = None) -> Iterator[Case]:
        dataset = self.get(scope, name, version)
        return (as_case(stored) for page in self.store.pages(scope, dataset) for stored in page)

    def case(self, scope: Scope, name: str, case_id: str, version: int | None = None) -> DatasetCase:
        return self.store.case(scope, self.get(scope, name, version), case_id)

    def masking(self, scope: Scope) -> Masking:
        return Masking(self._parts.capture, self._subjects, scope)

    def import_file(self, scope: Scope, name: str, upload: Upload, note: str) -> DatasetChange:
        require_good_name(name)
        masking = self.masking(scope)
        try:
            found = CaseFile(upload.data, upload.columns, upload.encoding, masking.case)
            rows = self._rows(scope, found)
        except CaseFileError as error:
            raise BadQuestionError(f"{error} Nothing was imported.") from None
        with self.writer.changing(scope, name, "import", masking.text(note), may_create=True) as draft:
            draft.put(rows, replace_all=upload.replace_all)
        draft.change.masked = masking.count
        draft.change.columns = [ImportColumn(column, part) for column, part in found.columns.items()]
        return draft.change

    def preview(self, scope: Scope, name: str, upload: Upload) -> ImportPreview:
        masking = self.masking(scope)
        try:
            found = CaseFile(upload.data, upload.columns, upload.encoding, masking.case)
            cases = iter(found)
            first = list(islice(cases, _CASES_PREVIEWED))
            rows = self._rows(scope, chain(first, cases))
        except CaseFileError as error:
            columns = [ImportColumn(column, part) for column, part in error.columns.items()]
            return ImportPreview(columns, str(error))
        change = self.writer.foresee(scope, name, rows, upload.replace_all)
        change.masked = masking.count
        columns = [ImportColumn(column, part) for column, part in found.columns.items()]
        shown = [unsaved(case, with_recording=False) for case in first]
        return ImportPreview(columns, None, found.format, change, shown)

    def add(self, scope: Scope, name: str, parts: Mapping[str, Any], note: str) -> DatasetChange:
        """One that is not there yet."""
        masking = self.masking(scope)
        case = _checked({"id": "", **parts}, masking)
        [row] = self._rows(scope, [case])
        with self.writer.changing(scope, name, "add", masking.text(note)) as draft:
            if draft.standing([row.key]):
                raise ConflictError(f"There is a case “{case.id}” already. Edit it, or give this another id.")
            draft.put_one(row)
        draft.change.case_id, draft.change.masked = case.id, masking.count
        return draft.change

    def edit(
        self, scope: Scope, name: str, case_id: str, parts: Mapping[str, Any], seen_in: int | None, note: str
    ) -> DatasetChange:
        """With `seen_in`, only if the case has not changed since that version."""
        masking = self.masking(scope)
        with self.writer.changing(scope, name, "edit", masking.text(note)) as draft:
            stored = self.case(scope, name, case_id)
            if seen_in is not None and stored.changed_in > seen_in:
                raise ConflictError(
                    f"The case was changed in version {stored.changed_in}, after you read it. Read it again."
                )
            case = _checked(as_case(stored).to_json() | dict(parts), masking)
            case.id = stored.id
            draft.put_one(*self._rows(scope, [case]))
        draft.change.case_id, draft.change.masked = case_id, masking.count
        return draft.change

    def remove(self, scope: Scope, name: str, case_ids: Sequence[str], note: str) -> DatasetChange:
        keys = {self._subjects.mark(scope, case_id): case_id for case_id in case_ids}
        with self.writer.changing(scope, name, "remove", self.masking(scope).text(note)) as draft:
            standing = draft.standing(list(keys))
            if missing := [case_id for key, case_id in keys.items() if key not in standing]:
                raise NotFoundError(f"“{name}” has no case “{missing[0]}”. Nothing was removed.")
            draft.remove(standing.values())
        return draft.change

    def restore(self, scope: Scope, name: str, version: int) -> DatasetChange:
        with self.writer.changing(scope, name, "restore", f"As in version {version}") as draft:
            draft.restore(self.get(scope, name, version).version)
        return draft.change

    def add_runs(self, scope: Scope, name: str, trace_ids: Sequence[str], note: str) -> DatasetChange:
        """A run that has a case already keeps it, with whatever people have made of it."""
        masking = self.masking(scope)
        cases = map(masking.case, self.from_runs.reviewed(scope, trace_ids))
        rows = {str(case.source_trace_id): row_of(self._subjects, scope, case) for case in cases}
        with self.writer.changing(scope, name, "add_runs", masking.text(note), may_create=True) as draft:
            present = draft.sources_among(rows)
            draft.put([row for source, row in rows.items() if source not in present])
        draft.change.unchanged += len(present)
        draft.change.masked = masking.count
        return draft.change

    def make_case(self, scope: Scope, trace_id: str, name: str | None, parts: Mapping[str, Any]) -> MadeCase:
        """Whoever makes a test of a run has reviewed it, and found it bad."""
        masking, change = self.masking(scope), None
        case = _checked(self.from_runs.of_incident(scope, trace_id).to_json() | dict(parts), masking)
        if not case.criteria and case.expected is None:
            raise BadQuestionError("Nothing could fail this case. Give it a criterion or an expected answer.")
        case.criteria = case.criteria or [evaluators.answer()]
        [row] = self._rows(scope, [case])
        if name:
            with self.writer.changing(scope, name, "make_case", may_create=True) as draft:
                other = draft.standing([row.key]).get(row.key)
                if other and other.source_trace_id != case.source_trace_id:
                    raise ConflictError(f"Another case is called “{case.id}”. Give this one another id.")
                draft.put_one(row)
            change = draft.change
            change.case_id, change.masked = case.id, masking.count
        self.from_runs.mark_bad(scope, trace_id)
        return MadeCase(unsaved(case), change)

    def export(self, scope: Scope, dataset: Dataset, format: ExportFormat) -> Iterator[bytes]:
        if format == "chat":
            return as_chat(self._judged(scope, dataset))
        pages = (list(map(as_case, page)) for page in self.store.pages(scope, dataset))
        return as_csv(pages) if format == "csv" else as_json_lines(pages)

    def chat_report(self, scope: Scope, dataset: Dataset) -> ChatExportReport:
        return chat_report(self._judged(scope, dataset))

    def _judged(self, scope: Scope, dataset: Dataset) -> Iterator[list[Judged]]:
        for page in self.store.pages(scope, dataset):
            cases = list(map(as_case, page))
            yield list(zip(cases, self.from_runs.reviews(scope, cases), strict=True))

    def _rows(self, scope: Scope, cases: Iterable[Case]) -> list[CaseRow]:
        return [row_of(self._subjects, scope, case) for case in cases]


def _checked(value: Mapping[str, Any], masking: Masking) -> Case:
    """Held to the same rules as a case in a file."""
    try:
        case = Case.from_json(parse_json(json.dumps(value)))
    except (ValueError, RecursionError) as error:
        raise BadQuestionError(f"The case cannot be stored: {error}.") from None
    case = masking.case(case)
    case.id = case.id or id_from_input(case)
    if fault := fault_in(case):
        raise BadQuestionError(fault[0].upper() + fault[1:])
    return case
