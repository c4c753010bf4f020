"""Datasets from Python, as `Client.datasets`. A `reference` is a name, or `name@version`."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Literal, Protocol, TypedDict, Unpack, cast
from urllib.parse import urlencode

from butfor.client.arguments import given, listed
from butfor.client.dataset_replies import (
    CaseChange,
    CaseDraft,
    CaseReference,
    ChatExportReport,
    Dataset,
    DatasetCase,
    DatasetChange,
    DatasetVersion,
    ImportPreview,
    MadeCase,
)
from butfor.client.errors import ButforError
from butfor.client.section import Section

MAX_FILE_BYTES = 256 * 2**20

_CASES_A_PAGE = 2000
_ONLY_IN_REPLIES = ("criteria_in_words", "recorded_steps", "changed_in", "evidence")


class CaseLike(Protocol):
    def to_json(self) -> dict[str, Any]: ...


class CaseParts(TypedDict, total=False):
    input: Any
    expected: Any
    criteria: Sequence[Mapping[str, Any]]
    metadata: Mapping[str, Any]
    recording: Mapping[str, Any] | None


def split_reference(reference: str) -> tuple[str, int | None]:
    name, at, version = reference.partition("@")
    if not at or version == "latest":
        return name, None
    if not (number := version.removeprefix("v")).isdecimal():
        raise ButforError(f"In {reference!r}, a version's number must follow the @, as in {name}@3.")
    return name, int(number)


def _changeable(reference: str) -> str:
    name, version = split_reference(reference)
    if version is not None:
        raise ButforError(f"A version never changes. Name the dataset alone, as in {name}.")
    return name


class Datasets(Section):
    def all(self) -> Iterator[Dataset]:
        """The last to have changed comes first."""
        return self._every("datasets")

    def create(self, name: str, description: str = "") -> Dataset:
        """An empty one. Whatever adds cases also makes the dataset if need be."""
        return cast(Dataset, self._reply("POST", "datasets", json={"name": name, "description": description}))

    def get(self, reference: str) -> Dataset:
        return cast(Dataset, self._at(reference))

    def describe(self, name: str, description: str) -> Dataset:
        return cast(Dataset, self._change("PATCH", name, json={"description": description}))

    def delete(self, name: str) -> None:
        """With all its versions."""
        self._change("DELETE", name)

    def versions(self, name: str, *, limit: int | None = None) -> Iterator[DatasetVersion]:
        """Newest first."""
        return self._items("datasets", split_reference(name)[0], "versions", limit=limit)

    def changes(self, reference: str, *, limit: int | None = None) -> Iterator[CaseChange]:
        """The cases that this version added, edited or removed."""
        dataset = self.get(reference)
        return self._items("datasets", dataset["name"], "changes", limit=limit, version=dataset["version"])

    def cases(self, reference: str, *, search: str = "", recordings: bool = True) -> Iterator[DatasetCase]:
        """All of one version, whatever changes meanwhile. `butfor.datasets.Case.from_json` takes each."""
        dataset = self.get(reference)
        asked = {"version": dataset["version"], "q": search, "recordings": recordings, "limit": _CASES_A_PAGE}
        yield from self._every("datasets", dataset["name"], "cases", **asked)

    def case(self, reference: str, case_id: str) -> DatasetCase:
        return cast(DatasetCase, self._at(reference, "cases", case_id))

    def add(
        self, name: str, cases: Iterable[CaseLike | Mapping[str, Any]], *, note: str = ""
    ) -> DatasetChange:
        """As one version. A case replaces the one that has its id."""
        values = (case if isinstance(case, Mapping) else case.to_json() for case in cases)
        own = ({key: value[key] for key in value if key not in _ONLY_IN_REPLIES} for value in values)
        return self.import_file(name, "\n".join(map(json.dumps, own)).encode(), note=note)

    def change_case(
        self,
        name: str,
        case_id: str,
        *,
        seen_in: int | None = None,
        note: str = "",
        **parts: Unpack[CaseParts],
    ) -> DatasetChange:
        """What is left out stays. With `seen_in`, it is refused if the case changed after that version."""
        request = {"json": dict(parts) | given(seen_in=seen_in), "params": {"note": note}}
        return cast(DatasetChange, self._change("PATCH", name, "cases", case_id, **request))

    def remove_cases(self, name: str, case_ids: Sequence[str], *, note: str = "") -> DatasetChange:
        """They stay in the earlier versions."""
        ids = listed(case_ids)
        return cast(DatasetChange, self._change("DELETE", name, "cases", params={"id": ids, "note": note}))

    def restore(self, name: str, version: int) -> DatasetChange:
        """Make a new version that holds the cases of an earlier one."""
        return cast(DatasetChange, self._change("POST", name, "restorations", json={"version": version}))

    def add_runs(self, name: str, trace_ids: Sequence[str], *, note: str = "") -> DatasetChange:
        """A case of each run. All must be reviewed, as by `Client.set_review`."""
        request = {"json": {"trace_ids": listed(trace_ids)}, "params": {"note": note}}
        return cast(DatasetChange, self._change("POST", name, "runs", **request))

    def import_file(
        self,
        name: str,
        file: str | PathLike[str] | bytes,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        replace: bool = False,
        note: str = "",
    ) -> DatasetChange:
        """All of a CSV or JSON Lines file, or none. `columns` is such as {"Customer asks": "input"}."""
        request = _upload(file, columns, encoding=encoding, replace=replace, note=note)
        return cast(DatasetChange, self._change("POST", name, "imports", **request))

    def preview(
        self,
        name: str,
        file: str | PathLike[str] | bytes,
        *,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        replace: bool = False,
    ) -> ImportPreview:
        """What `import_file` would do."""
        request = _upload(file, columns, encoding=encoding, replace=replace)
        return cast(ImportPreview, self._change("POST", name, "import-previews", **request))

    def export(
        self, reference: str, file: BinaryIO, *, format: Literal["jsonl", "csv", "chat"] = "jsonl"
    ) -> None:
        """`chat_report` says which cases the format `chat` leaves out."""
        name, version = split_reference(reference)
        self._download(file, "datasets", name, "export", format=format, version=version)

    def chat_report(self, reference: str) -> ChatExportReport:
        return cast(ChatExportReport, self._at(reference, "chat-report"))

    def draft(self, trace_id: str) -> CaseDraft:
        """The case that `make_case` would make."""
        return cast(CaseDraft, self._get("traces", trace_id, "case-draft"))

    def made_from(self, trace_id: str, *, limit: int = 50) -> list[CaseReference]:
        """The cases that came from a run's task, and that datasets still hold."""
        return cast(list[CaseReference], self._get("traces", trace_id, "cases", limit=limit)["items"])

    def make_case(
        self,
        trace_id: str,
        dataset: str | None = None,
        *,
        id: str | None = None,
        criteria: Sequence[Mapping[str, Any]] | None = None,
        expected: Any = None,
    ) -> MadeCase:
        """Make a regression test of a run, and mark the run bad. With no dataset, only that is stored."""
        body = given(dataset=dataset and _changeable(dataset), id=id, criteria=criteria, expected=expected)
        return cast(MadeCase, self._reply("POST", "traces", trace_id, "case", json=body))

    def page_url(self, name: str, case_id: str | None = None) -> str:
        query = f"?{urlencode({'case': case_id})}" if case_id else ""
        return self._page_url("datasets", name) + query

    def _at(self, reference: str, *path: str) -> Any:
        name, version = split_reference(reference)
        return self._get("datasets", name, *path, version=version)

    def _change(self, method: str, name: str, *path: str, **request: Any) -> Any:
        return self._reply(method, "datasets", _changeable(name), *path, **request)


def _upload(
    file: str | PathLike[str] | bytes, columns: Mapping[str, str] | None, **more: Any
) -> dict[str, Any]:
    if (len(file) if isinstance(file, bytes) else Path(file).stat().st_size) > MAX_FILE_BYTES:
        raise ButforError(f"One import takes at most {MAX_FILE_BYTES // 2**20} MiB. Split the file.")
    pairs = [f"{part}={column}" for column, part in (columns or {}).items()]
    return {
        "content": file if isinstance(file, bytes) else Path(file).read_bytes(),
        "params": given(column=pairs, **more),
        "headers": {"content-type": "application/octet-stream"},
    }
