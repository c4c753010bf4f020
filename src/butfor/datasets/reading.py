"""Cases from the bytes of a CSV or JSON file. The server and the gate read them alike."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from butfor.contract.formats import too_new
from butfor.contract.jsontext import decoded, whole_characters
from butfor.contract.shapes.messages import role_named
from butfor.datasets.case import Case, fault_in, recording_from
from butfor.datasets.columns import Chosen, Part, fault_of, field_name, folded, lookalikes, parts_of
from butfor.datasets.errors import CaseFileError
from butfor.datasets.records import Record, is_json, json_records, line_at
from butfor.datasets.tables import table_records
from butfor.evaluators.trajectory import Trajectory

FORMAT = 1  # of a case that states none
MAX_CASES = 250_000
MAX_COLUMNS = 1000

_VERSION = "butfor_case"
_FORMAT_NUMBER = re.compile(r"[1-9][0-9]{0,8}")
_ID_CHARACTERS = 12
_TRACE_ID = re.compile(r"[0-9a-f]{32}")
_CHAT_COLUMNS = ("messages", "conversations")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
    b"\x1f\x8b": "a gzip archive",
}


class CaseFile:
    """Gives its cases one at a time, once. A `CaseFileError` may come at any point, and spoils them all.

    `prepare` sees each case before one without an id is given one.
    """

    def __init__(
        self,
        data: bytes,
        columns: Chosen | None = None,
        encoding: str | None = None,
        prepare: Callable[[Case], Case] = lambda case: case,
    ) -> None:
        self._chosen, self._prepare, text = columns or {}, prepare, _text(data, encoding)
        if fault := fault_of(self._chosen):
            raise CaseFileError(fault)
        self._header, self._records = _records(text, self._chosen)
        if max(map(text.count, "\r\n:")) > MAX_CASES:  # each record has at least one of these
            _refuse_too_many(_records(text, self._chosen)[1])
        self.format: Literal["csv", "jsonl"] = "jsonl" if self._header is None else "csv"
        self.columns: dict[str, Part] = {}  # what each was taken for, so far

    def __iter__(self) -> Iterator[Case]:
        try:
            yield from _each_once(self._cases())
            self._require_content()
        except CaseFileError as error:
            error.columns = error.columns or dict(self.columns)
            raise

    def _cases(self) -> Iterator[tuple[int, Case]]:
        layouts: dict[tuple[str, ...], dict[Part, list[str]]] = {}
        repeats: Counter[str] = Counter()
        header, chosen = self._header, self._chosen
        for line, record in self._records:
            _require_known_format(record.pop(_VERSION, FORMAT), line)
            if (names := tuple(header or record)) not in layouts:
                layouts[names] = _layout(self.columns, names, chosen, None if header else line)
            case = self._prepare(_case(record, layouts[names], line, is_row=header is not None))
            if not case.id:
                repeats[digest := id_from_input(case)] += 1
                case.id = digest if repeats[digest] == 1 else f"{digest}-{repeats[digest]}"
            if fault := fault_in(case):
                raise CaseFileError(fault, line)
            yield line, case

    def _require_content(self) -> None:
        if not self.columns:
            if self._header:
                _layout(self.columns, self._header, self._chosen, None)
            raise CaseFileError("The file holds no cases.")
        present = set(map(folded, self.columns))
        if missing := [name for name in self._chosen if folded(name) not in present]:
            raise CaseFileError(f"No column is called “{missing[0]}”. {_listed(self.columns)}")


def parse_cases(data: bytes, columns: Chosen | None = None, encoding: str | None = None) -> list[Case]:
    """All of them, or a `CaseFileError`."""
    return list(CaseFile(data, columns, encoding))


def _records(text: str, chosen: Chosen) -> tuple[list[str] | None, Iterator[Record]]:
    """With the header, if it is a table."""
    return (None, json_records(text)) if is_json(text) else table_records(text, chosen)


def _refuse_too_many(records: Iterator[Record]) -> None:
    """Counting takes a fraction of the time and none of the memory that making the cases does."""
    for line, _ in islice(records, MAX_CASES, None):
        raise CaseFileError(f"a file holds at most {MAX_CASES:,} cases. Split it.", line)


def _text(data: bytes, encoding: str | None) -> str:
    for start, what in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise CaseFileError(f"This is {what}. Save it as CSV or JSON Lines.")
    encoding = encoding or json.detect_encoding(data)
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode("latin-1")
        advice = "Save the file as UTF-8, or name its encoding, as with --encoding cp1252."
        name = encoding.removesuffix("-sig").upper()
        raise CaseFileError(f"this is not {name} text. {advice}", line_at(before, len(before))) from None
    except (LookupError, ValueError):
        raise CaseFileError(f"There is no text encoding “{encoding}”. Try cp1252 or shift_jis.") from None


def _require_known_format(stated: Any, line: int) -> None:
    if str(stated) == str(FORMAT):
        return
    if _FORMAT_NUMBER.fullmatch(str(stated)):
        raise CaseFileError(too_new("this case", stated, FORMAT), line)
    raise CaseFileError(f"{_VERSION} is the number of the case's format, such as {FORMAT}.", line)


def _each_once(cases: Iterable[tuple[int, Case]]) -> Iterator[Case]:
    """A case may stand twice, but no two may share an id."""
    first_with: dict[str, tuple[int, bytes]] = {}
    for line, case in cases:
        digest = hashlib.sha256(json.dumps(case.to_json(), sort_keys=True).encode()).digest()
        if case.id not in first_with:
            first_with[case.id] = line, digest
            yield case
        elif (first := first_with[case.id])[1] != digest:
            raise CaseFileError(f"the id “{case.id}” is also that of another case, on line {first[0]}.", line)


def _listed(names: Iterable[str]) -> str:
    return f"There are: {', '.join(f'“{name[:40]}”' for name in list(names)[:30]) or 'none'}."


def _layout(
    columns: dict[str, Part], names: Sequence[str], chosen: Chosen, line: int | None
) -> dict[Part, list[str]]:
    if len(columns.keys() | names) > MAX_COLUMNS:
        raise CaseFileError(f"The file has more than {MAX_COLUMNS:,} columns.", line)
    parts = parts_of(names, chosen)
    taken = {name: part for part, own in parts.items() for name in own}
    if "input" not in parts:
        wanted = next((name for name, part in chosen.items() if part == "input"), None)
        what = f"is called “{wanted}”" if wanted else "has a name such as input, question or prompt"
        advice = "" if wanted else " Say which holds the input, as with --column input=NAME."
        raise CaseFileError(
            f"{'no field' if line else 'No column'} {what}. {_listed(names)}{advice}",
            line,
            {name: taken.get(name) for name in names},
        )
    if alike := lookalikes(names, parts, chosen):
        advice = "Rename one, or say which is meant, as with --column PART=NAME."
        cause = f"“{alike[0]}” and “{alike[1]}” are the same name. {advice}"
        raise CaseFileError(cause, line, {name: None if name in alike else taken.get(name) for name in names})
    columns |= {name: taken.get(name, "metadata") for name in names}
    parts["metadata"] = [name for name in names if taken.get(name, "metadata") == "metadata"]
    return parts


def _case(record: dict[str, Any], parts: dict[Part, list[str]], line: int, is_row: bool) -> Case:
    def value(part: Part) -> Any:
        names = parts.get(part, [])
        if len(names) == 1:
            return record.get(names[0])
        return {field_name(name, part): record[name] for name in names if name in record} or None

    if is_row and not any(name in record for name in parts["input"]):
        raise CaseFileError(f"the input, in the column “{parts['input'][0]}”, is empty.", line)
    case = Case(_id(value("id"), line), value("input"), value("expected"))
    for name in parts["metadata"]:
        if folded(name) in ("metadata", "meta") and isinstance(inner := decoded(record.get(name)), dict):
            case.metadata = inner | case.metadata
        elif record.get(name) is not None:
            case.metadata[name] = record[name]
    case.criteria = _criteria(decoded(value("criteria")), line)
    case.recording = _recording(decoded(value("recording")), line)
    if source := value("source_trace_id"):
        if _TRACE_ID.fullmatch(str(source).lower()):
            case.source_trace_id = str(source).lower()
        else:  # another tool's
            case.metadata["source_trace_id"] = source
    if folded(parts["input"][0]) in _CHAT_COLUMNS and isinstance(case.input, list):
        _split_conversation(case)
    return case


def _id(value: Any, line: int) -> str:
    if isinstance(value, dict | list):
        raise CaseFileError("an id must be a text or a number.", line)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()


def id_from_input(case: Case) -> str:
    """The same input gives the same id, so that importing a file again edits its cases and adds none."""
    text = whole_characters(json.dumps(case.input, sort_keys=True, ensure_ascii=False))
    return hashlib.sha256(text.encode()).hexdigest()[:_ID_CHARACTERS]


def _criteria(value: Any, line: int) -> list[dict[str, Any]]:
    criteria = [value] if isinstance(value, dict) and value else value or []
    if not isinstance(criteria, list) or not all(isinstance(one, dict) for one in criteria):
        example = '[{"type": "allowed_tools", "tools": ["search"]}]'
        advice = "To keep other text, take the column as metadata."
        raise CaseFileError(f"criteria must be evaluators in JSON, such as {example}. {advice}", line)
    return criteria


def _recording(value: Any, line: int) -> Trajectory | None:
    try:
        return None if value in (None, "", {}) else recording_from(value)
    except ValueError:
        cause = "the recording is not one that Butfor wrote. A spreadsheet cuts cells at 32,767 characters."
        raise CaseFileError(cause, line) from None


def _split_conversation(case: Case) -> None:
    """The assistant's last message is the expected answer to those before it."""
    case.input = [
        {"role": _SHAREGPT_ROLES.get(str(one["from"]), one["from"]), "content": one["value"]}
        if isinstance(one, dict) and {"from", "value"} <= one.keys()
        else one
        for one in case.input
    ]
    last = case.input[-1] if len(case.input) > 1 else None
    if case.expected is None and isinstance(last, dict) and role_named(last.get("role")) == "assistant":
        if last.get("weight") == 0:  # the file says that it is no answer to learn
            case.input = case.input[:-1]
            return
        is_plain = isinstance(last.get("content"), str) and not last.get("tool_calls")
        case.input, case.expected = case.input[:-1], last["content"] if is_plain else last
