"""Routes for the agent registry. An agent's name can hold any character, so it stands in the query."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import ConfigDict, Field

from butfor.server.api.inputs import Body
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.registry import AgentDetail, AgentList, PartText, ReleaseComparison

router = APIRouter()

_LONGEST_NAME = 512
_LONGEST_KEY = 2 * _LONGEST_NAME
_RELEASE = "Empty or (none) stands for the runs that state no release."

Name = Annotated[str, Query(min_length=1, max_length=_LONGEST_NAME, examples=["support"])]
AnyRelease = Annotated[
    str | None, Query(max_length=_LONGEST_NAME, description=f"Default: the newest. {_RELEASE}")
]


class Ownership(Body):
    model_config = ConfigDict(str_strip_whitespace=True)

    agent: str = Field(min_length=1, max_length=_LONGEST_NAME, examples=["support"])
    part: str | None = Field(
        None, max_length=_LONGEST_KEY, description="Such as tool_schema.refund. Default: the agent itself."
    )
    owner: str | None = Field(max_length=200, examples=["payments"], description="Null takes it back.")


@router.get("/agents", response_model=AgentList, dependencies=needs("traces"))
def list_agents(scope: Scoped, services: Served) -> Response:
    """The agents that runs show, each with its releases."""
    return JsonReply(services.registry.agents(scope))


@router.get("/agent", response_model=AgentDetail, dependencies=needs("traces"))
def get_agent(name: Name, scope: Scoped, services: Served, release: AnyRelease = None) -> Response:
    """What one release of an agent is made of."""
    return JsonReply(services.registry.agent(scope, name, release))


@router.get("/agent/text", response_model=PartText, dependencies=needs("traces", "content"))
def get_part_text(
    name: Name,
    part: Annotated[str, Query(min_length=1, max_length=_LONGEST_KEY, examples=["prompt.system"])],
    scope: Scoped,
    services: Served,
    release: AnyRelease = None,
    digest: Annotated[str | None, Query(max_length=_LONGEST_NAME)] = None,
) -> Response:
    """A system prompt or a tool's definition, read from the latest run that had it."""
    return JsonReply(services.registry.text(scope, name, release, part, digest or None))


@router.get("/agent/comparison", response_model=ReleaseComparison, dependencies=needs("traces"))
def compare_releases(
    name: Name,
    scope: Scoped,
    services: Served,
    earlier: Annotated[
        str | None,
        Query(
            alias="from", max_length=_LONGEST_NAME, description=f"Default: the one before `to`. {_RELEASE}"
        ),
    ] = None,
    to: AnyRelease = None,
) -> Response:
    """What changed between two releases, and what happened to outcomes."""
    return JsonReply(services.registry.compare(scope, name, earlier, to))


@router.put("/agent/owner", status_code=204, dependencies=needs("configure"))
def put_agent_owner(ownership: Ownership, scope: Scoped, services: Served) -> None:
    """Say who answers for an agent or for one of its parts, in all releases."""
    services.registry.set_owner(scope, ownership.agent, ownership.part, ownership.owner)
