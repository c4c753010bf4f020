"""Routes for datasets. A dataset belongs to the whole project, and all of it is content."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from butfor.server.api.dataset_requests import (
    FILE_BODY,
    CaseEdit,
    CaseFromRun,
    DatasetDescription,
    DatasetRestoration,
    NewCase,
    NewDataset,
    Note,
    ReviewedRuns,
    Uploaded,
    Version,
    WholeProject,
)
from butfor.server.api.downloads import gives_file, media_type_of
from butfor.server.api.inputs import HexId
from butfor.server.api.paging import Items, Limit, NumberCursor
from butfor.server.api.reading import only_reads
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.evaluation.datasets.model import (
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
from butfor.server.evaluation.datasets.service import ExportFormat
from butfor.server.model.run import Page

router = APIRouter()

_READS = needs("traces", "evidence", "content")
_CHANGES = needs("judge", "evidence", "content")
_EXPORTS = needs("traces", "evidence", "content", "export")
_ENDINGS = {"jsonl": ".jsonl", "csv": ".csv", "chat": "-chat.jsonl"}


@router.get("/datasets", response_model=Page[Dataset], dependencies=_READS)
def list_datasets(scope: WholeProject, services: Served) -> Response:
    """All of them, the last to have changed first."""
    return JsonReply(Page(services.evaluation.datasets.store.all(scope)))


@router.post("/datasets", response_model=Dataset, status_code=201, dependencies=_CHANGES)
def create_dataset(new: NewDataset, scope: WholeProject, services: Served) -> Response:
    datasets = services.evaluation.datasets
    datasets.writer.create(scope, new.name, datasets.masking(scope).text(new.description))
    return JsonReply(datasets.get(scope, new.name), 201)


@router.get("/datasets/{name}", response_model=Dataset, dependencies=_READS)
def get_dataset(name: str, scope: WholeProject, services: Served, version: Version = None) -> Response:
    return JsonReply(services.evaluation.datasets.get(scope, name, version))


@router.patch("/datasets/{name}", response_model=Dataset, dependencies=_CHANGES)
def describe_dataset(name: str, new: DatasetDescription, scope: WholeProject, services: Served) -> Response:
    datasets = services.evaluation.datasets
    datasets.writer.describe(scope, name, datasets.masking(scope).text(new.description))
    return JsonReply(datasets.get(scope, name))


@router.get("/datasets/{name}/versions", response_model=Page[DatasetVersion], dependencies=_READS)
def list_dataset_versions(
    name: str, scope: WholeProject, services: Served, cursor: NumberCursor, limit: Limit = 50
) -> Response:
    """Newest first."""
    datasets, names = services.evaluation.datasets, services.access.log_search.names(scope.project)
    return JsonReply(datasets.store.history(scope, datasets.get(scope, name), cursor, limit, names))


@router.get("/datasets/{name}/changes", response_model=Page[CaseChange], dependencies=_READS)
def list_case_changes(
    name: str,
    scope: WholeProject,
    services: Served,
    cursor: NumberCursor,
    version: Version = None,
    limit: Limit = 50,
) -> Response:
    """The cases that a version added, edited or removed, each before and after."""
    datasets = services.evaluation.datasets
    return JsonReply(datasets.store.changes(scope, datasets.get(scope, name, version), cursor, limit))


@router.get("/datasets/{name}/cases", response_model=Page[DatasetCase], dependencies=_READS)
def list_cases(
    name: str,
    scope: WholeProject,
    services: Served,
    cursor: NumberCursor,
    version: Version = None,
    q: Annotated[str, Query(max_length=1000, description="Text to find, in any letter case.")] = "",
    recordings: bool = False,
    limit: Annotated[int, Query(ge=1, le=5000)] = 50,
) -> Response:
    """In the order in which they were added. A page ends early once it holds 16 MiB."""
    datasets = services.evaluation.datasets
    page = datasets.store.page(scope, datasets.get(scope, name, version), cursor, limit, recordings, q)
    datasets.from_runs.note_evidence(scope, page.items)
    return JsonReply(page)


@router.post("/datasets/{name}/cases", response_model=DatasetChange, status_code=201, dependencies=_CHANGES)
def add_case(name: str, new: NewCase, scope: WholeProject, services: Served, note: Note = "") -> Response:
    return JsonReply(services.evaluation.datasets.add(scope, name, new.given(), note), 201)


@router.get("/datasets/{name}/cases/{case_id:path}", response_model=DatasetCase, dependencies=_READS)
def get_case(
    name: str, case_id: str, scope: WholeProject, services: Served, version: Version = None
) -> Response:
    case = services.evaluation.datasets.case(scope, name, case_id, version)
    services.evaluation.datasets.from_runs.note_evidence(scope, [case])
    return JsonReply(case)


@router.patch("/datasets/{name}/cases/{case_id:path}", response_model=DatasetChange, dependencies=_CHANGES)
def edit_case(
    name: str, case_id: str, edit: CaseEdit, scope: WholeProject, services: Served, note: Note = ""
) -> Response:
    parts = edit.given("seen_in")
    return JsonReply(services.evaluation.datasets.edit(scope, name, case_id, parts, edit.seen_in, note))


@router.delete("/datasets/{name}/cases", response_model=DatasetChange, dependencies=_CHANGES)
def remove_cases(
    name: str, id: Annotated[list[str], Query()], scope: WholeProject, services: Served, note: Note = ""
) -> Response:
    """They stay in the earlier versions."""
    return JsonReply(services.evaluation.datasets.remove(scope, name, id, note))


@router.post("/datasets/{name}/runs", response_model=DatasetChange, dependencies=_CHANGES)
def add_runs_to_dataset(
    name: str, runs: ReviewedRuns, scope: WholeProject, services: Served, note: Note = ""
) -> Response:
    """A case of each run, or of none if one is not reviewed. It makes the dataset if need be."""
    return JsonReply(services.evaluation.datasets.add_runs(scope, name, runs.trace_ids, note))


@router.post(
    "/datasets/{name}/imports", response_model=DatasetChange, dependencies=_CHANGES, openapi_extra=FILE_BODY
)
def import_cases(
    name: str, scope: WholeProject, upload: Uploaded, services: Served, note: Note = ""
) -> Response:
    """All of a CSV or JSON Lines file as one version, or none of it. It makes the dataset if need be."""
    return JsonReply(services.evaluation.datasets.import_file(scope, name, upload, note))


@router.post(
    "/datasets/{name}/import-previews",
    response_model=ImportPreview,
    dependencies=_CHANGES,
    openapi_extra=FILE_BODY,
)
@only_reads
def preview_import(name: str, scope: WholeProject, upload: Uploaded, services: Served) -> Response:
    """How the file would be read, and what it would change."""
    return JsonReply(services.evaluation.datasets.preview(scope, name, upload))


@router.post("/datasets/{name}/restorations", response_model=DatasetChange, dependencies=_CHANGES)
def restore_dataset(name: str, old: DatasetRestoration, scope: WholeProject, services: Served) -> Response:
    """Make a new version that holds the cases of an earlier one."""
    return JsonReply(services.evaluation.datasets.restore(scope, name, old.version))


@router.get("/datasets/{name}/export", dependencies=_EXPORTS, **gives_file("jsonl", "csv"))
def export_dataset(
    name: str, scope: WholeProject, services: Served, version: Version = None, format: ExportFormat = "jsonl"
) -> Response:
    """`chat` is JSON Lines for fine-tuning."""
    datasets = services.evaluation.datasets
    dataset = datasets.get(scope, name, version)
    file_name = f"{quote(name)}-v{dataset.version}{_ENDINGS[format]}"
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{file_name}"}
    return StreamingResponse(datasets.export(scope, dataset, format), 200, headers, media_type_of(file_name))


@router.get("/datasets/{name}/chat-report", response_model=ChatExportReport, dependencies=_READS)
def get_chat_report(name: str, scope: WholeProject, services: Served, version: Version = None) -> Response:
    """Which cases the export in chat format leaves out, and why."""
    datasets = services.evaluation.datasets
    return JsonReply(datasets.chat_report(scope, datasets.get(scope, name, version)))


@router.delete("/datasets/{name}", status_code=204, dependencies=needs("configure"))
def delete_dataset(name: str, scope: WholeProject, services: Served) -> None:
    """With all its versions."""
    services.evaluation.datasets.writer.delete(scope, name)


@router.get("/traces/{trace_id}/case-draft", response_model=CaseDraft, dependencies=_READS)
def get_case_draft(trace_id: HexId, scope: Scoped, services: Served) -> Response:
    """The regression test that this run would make: its recording, and criteria from its explanation."""
    return JsonReply(services.evaluation.datasets.from_runs.draft(scope, trace_id))


@router.get("/traces/{trace_id}/cases", response_model=Items[CaseReference], dependencies=_READS)
def list_trace_cases(trace_id: HexId, scope: WholeProject, services: Served, limit: Limit = 50) -> Response:
    """The cases that were made from this run's task, and that datasets still hold."""
    return JsonReply(Items(services.evaluation.datasets.from_runs.made(scope, trace_id, limit)))


@router.post("/traces/{trace_id}/case", response_model=MadeCase, dependencies=_CHANGES)
def make_case(trace_id: HexId, asked: CaseFromRun, scope: WholeProject, services: Served) -> Response:
    """Make that case, and mark the run bad."""
    parts = asked.given("dataset", *(() if asked.id else ("id",)))
    return JsonReply(services.evaluation.datasets.make_case(scope, trace_id, asked.dataset, parts))
