"""A route's query parameters. FastAPI passes over any other, and over all but the last of a repeated one."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant

from butfor.server.investigation.errors import BadQuestionError

_SHOWN_CHARACTERS = 100


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)))


def parameters(dependant: Dependant) -> Iterator[tuple[str, Any]]:
    """Each one's name and type."""
    yield from ((parameter.alias, parameter.field_info.annotation) for parameter in dependant.query_params)
    for part in dependant.dependencies:
        yield from parameters(part)


def refuse_what_would_be_ignored(request: Request) -> None:
    """Or a filter that was never applied would look applied."""
    known = dict(parameters(request.scope["route"].dependant))
    for name in request.query_params:
        if name not in known:
            taken = ", ".join(sorted(known)) or "none"
            raise BadQuestionError(
                f"There is no query parameter “{name[:_SHOWN_CHARACTERS]}”. This route takes {taken}."
            )
        if not _is_list(known[name]) and len(request.query_params.getlist(name)) > 1:
            raise BadQuestionError(f"The query parameter “{name}” can be given only once.")
