"""What the routes for datasets are sent."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import Field, StringConstraints

from butfor.datasets.columns import mapping_from
from butfor.server.api.inputs import Body, HexId
from butfor.server.api.services import Scoped
from butfor.server.evaluation.datasets.from_runs import MAX_RUNS
from butfor.server.evaluation.datasets.service import Upload, require_whole_project
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.scope import Scope

_LARGEST_NUMBER = 2**62
_EXAMPLE_CRITERIA = [{"type": "no_error"}]

Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
CaseId = Annotated[str, StringConstraints(strip_whitespace=True)]
Criteria = Annotated[list[dict[str, Any]], Field(examples=[_EXAMPLE_CRITERIA])]
Note = Annotated[str, Query(max_length=2000, description="Why, for the dataset's history.")]
Version = Annotated[int | None, Query(ge=0, le=_LARGEST_NUMBER, description="Default: the latest.")]

FILE_BODY = {
    "requestBody": {
        "required": True,
        "description": "The file's bytes. Its format is told from them, and not from the media type.",
        "content": {
            "application/json": {"schema": {"examples": [{"input": "Where is my order?"}]}},
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
        },
    }
}


class _Request(Body):
    def given(self, *but: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set.difference(but)}


class NewDataset(_Request):
    name: Annotated[str, StringConstraints(strip_whitespace=True)]
    description: Words = ""


class DatasetDescription(_Request):
    description: Words


class NewCase(_Request):
    """Without an id, it gets one that follows from its input."""

    id: CaseId = ""
    input: Any
    expected: Any = None
    criteria: Criteria = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)


class CaseEdit(_Request):
    """What is left out stays. With `seen_in`, the edit is refused if the case changed after that version."""

    input: Any = None
    expected: Any = None
    criteria: Criteria = Field(default_factory=list)
    metadata: dict[str, Any] = Field(default_factory=dict)
    recording: dict[str, Any] | None = None
    seen_in: int | None = None


class ReviewedRuns(_Request):
    trace_ids: Annotated[list[HexId], Field(min_length=1, max_length=MAX_RUNS)]


class DatasetRestoration(_Request):
    version: int = Field(ge=0, le=_LARGEST_NUMBER, examples=[1])


class CaseFromRun(_Request):
    """What is left out stays as the run's draft has it. With no dataset, the case is only given back."""

    dataset: str | None = None
    id: CaseId = ""
    input: Any = None
    expected: Any = None
    criteria: Criteria = Field(default_factory=list)


async def _whole_project(scope: Scoped) -> Scope:
    require_whole_project(scope)
    return scope


async def _upload(
    request: Request,
    column: Annotated[
        list[str], Query(default_factory=list, description="PART=COLUMN, such as `input=Customer asks`.")
    ],
    encoding: Annotated[str | None, Query(max_length=40, description="Default: Unicode.")] = None,
    replace: Annotated[bool, Query(description="Remove the cases that the file lacks.")] = False,
) -> Upload:
    try:
        columns = mapping_from(column)
    except ValueError as error:
        raise BadQuestionError(str(error)) from None
    return Upload(await request.body(), columns, encoding, replace)


WholeProject = Annotated[Scope, Depends(_whole_project)]
Uploaded = Annotated[Upload, Depends(_upload)]
