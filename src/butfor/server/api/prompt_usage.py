"""Routes for what became of a prompt's runs, and for the prompt monitor."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field, StrictBool

from butfor.server.api.inputs import Body, Selected
from butfor.server.api.paging import Limit
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.model.run import Page
from butfor.server.prompts.hits import HitQuestion, PromptHit
from butfor.server.prompts.monitor import PromptMonitoring
from butfor.server.prompts.signs import Sign
from butfor.server.prompts.usage_model import UsageOfPrompt, UsedPrompt

router = APIRouter()

_LONGEST_NAME = 1000

Word = Annotated[str, Query(max_length=_LONGEST_NAME)]


class MonitorSwitch(Body):
    enabled: StrictBool = Field(examples=[True])


async def _question(
    prompt: Word = "", version: Word = "", since: datetime | None = None, until: datetime | None = None
) -> HitQuestion:
    return HitQuestion(prompt, version, since, until)


Asked = Annotated[HitQuestion, Depends(_question)]


@router.get("/prompt-usage", response_model=Page[UsedPrompt], dependencies=needs("traces"))
def list_used_prompts(selection: Selected, scope: Scoped, services: Served) -> Response:
    """The prompts that runs name, whether or not Butfor holds them."""
    return JsonReply(Page(services.prompt_usage.prompts(scope, selection)))


@router.get("/prompt-usage/versions", response_model=UsageOfPrompt, dependencies=needs("traces"))
def get_prompt_usage(
    prompt: Annotated[str, Query(min_length=1, max_length=_LONGEST_NAME, examples=["support"])],
    selection: Selected,
    scope: Scoped,
    services: Served,
) -> Response:
    """Runs, model calls, scores, ratings and incidents, for each version that runs name."""
    return JsonReply(services.prompt_usage.versions(scope, prompt, selection))


@router.get("/prompt-monitor", response_model=PromptMonitoring, dependencies=needs("traces", "content"))
def get_prompt_monitor(question: Asked, scope: Scoped, services: Served) -> Response:
    """How many signs of injection and leaks there are, and how much the monitor has read."""
    return JsonReply(services.prompt_monitor.summary(scope, question))


@router.put("/prompt-monitor", status_code=204, dependencies=needs("configure"))
def switch_prompt_monitor(switch: MonitorSwitch, scope: Scoped, services: Served) -> None:
    """Switched on again, it also reads what arrived meanwhile."""
    services.prompt_monitor.switch(scope, switch.enabled)


@router.get("/prompt-monitor/hits", response_model=Page[PromptHit], dependencies=needs("traces", "content"))
def list_prompt_hits(
    question: Asked,
    scope: Scoped,
    services: Served,
    sign: Sign | None = None,
    cursor: str | None = None,
    limit: Limit = 50,
) -> Response:
    """Newest first."""
    return JsonReply(services.prompt_monitor.hits(scope, question, sign, cursor, limit))
