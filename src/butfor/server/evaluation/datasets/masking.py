"""Cases pass the same redaction and capture policy as spans, before they are stored."""

from butfor.contract.jsontext import parse_json
from butfor.datasets.case import Case
from butfor.server.capture.service import Capture
from butfor.server.evaluation.datasets.rows import json_text
from butfor.server.evaluation.masking import masked_text
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope
from butfor.server.store.subjects import Subjects


class Masking:
    """For one request. `count` is the number of cases in which something was replaced."""

    def __init__(self, capture: Capture, subjects: Subjects, scope: Scope) -> None:
        self._capture = capture
        self._subjects = subjects
        self._scope = scope
        self.count = 0

    def text(self, text: str) -> str:
        return masked_text(self._capture, self._scope, text)

    def case(self, case: Case) -> Case:
        parts = case.to_json()
        source = parts.pop("source_trace_id")
        sent = json_text(parts)
        if (masked := self.text(sent)) == sent:
            return case
        self.count += 1
        try:
            kept = Case.from_json(parse_json(masked) | {"source_trace_id": source})
        except (ValueError, TypeError, KeyError):
            raise BadQuestionError("The project's capture policy leaves nothing of a case to keep.") from None
        if kept.id != case.id:  # masks would make different ids the same
            kept.id = self._subjects.mark(self._scope, case.id)[:16]
        return kept
