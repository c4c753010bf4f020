"""What the server and a process that runs reconcilers say to each other."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from butfor.reconcilers.templates import check_path, check_template

MAX_RECORDS = 5_000
MAX_RECORD_BYTES = 768 * 2**10
MAX_TIMEOUT_SECONDS = 300
MAX_BATCH = 64

Target = Literal["action", "tool"]
# Any, since the process that runs a reconciler may know kinds that the server does not.
SourceKind = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,39}$", examples=["sql"])]
Name = Annotated[str, Field(min_length=1, max_length=512)]


def _compiles(condition: str) -> str:
    from butfor.reconcilers.conditions import compiled

    compiled(condition)
    return condition


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)


class Expecting(Strict):
    """What a reconciler says of the postcondition, and of the runs that it is for."""

    expected: Annotated[dict[str, Any], AfterValidator(check_template)] | None = None
    expected_count: int | None = Field(default=None, ge=0, le=MAX_RECORDS)
    condition: Annotated[str, AfterValidator(_compiles)] | None = None
    deadline: float | None = Field(default=None, ge=0)
    environments: list[Name] | None = Field(default=None, min_length=1)


class Declaration(Expecting):
    """A reconciler, without its query, its address or its credentials."""

    target: Target
    name: Name
    kind: SourceKind
    source: Name
    timeout: float = Field(gt=0, le=MAX_TIMEOUT_SECONDS)
    needs: list[Annotated[str, AfterValidator(check_path)]] = Field(min_length=1, max_length=100)

    @property
    def key(self) -> str:
        return f"{self.target}:{self.name}"


class Assignment(BaseModel):
    ticket: str
    target: Target
    name: str
    values: dict[str, Any]  # by the paths in the declaration's `needs`


class Claimed(BaseModel):
    assignments: list[Assignment]
    more: bool  # whether to ask again at once


class Reading(Strict):
    """With neither records nor an error, the assignment is handed back undone."""

    ticket: str
    records: list[dict[str, Any]] | None = None
    truncated: bool = False
    error: str | None = Field(default=None, min_length=1, max_length=2000)
