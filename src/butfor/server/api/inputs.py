"""The parameters and bodies that routes of several features take."""

from datetime import datetime
from typing import Annotated

from fastapi import Depends, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

from butfor.server.investigation.explanations import MAX_NAMED_BASELINES
from butfor.server.investigation.run_lists import Selection
from butfor.server.store.search import MAX_SEARCH_CHARACTERS

MAX_NAME_CHARACTERS = 1000

HexId = Annotated[str, AfterValidator(str.lower)]
BaselineIds = Annotated[list[HexId], Query(default_factory=list, max_length=MAX_NAMED_BASELINES)]
SearchText = Annotated[str, Query(max_length=MAX_SEARCH_CHARACTERS)]
AnyName = Annotated[str | None, Query(max_length=MAX_NAME_CHARACTERS)]
RuleName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


class Body(BaseModel):
    """A misspelt field is refused, and not passed over."""

    model_config = ConfigDict(extra="forbid")


async def _selection(
    filter: str = "", since: datetime | None = None, until: datetime | None = None
) -> Selection:
    return Selection(filter, since, until)


Selected = Annotated[Selection, Depends(_selection)]
