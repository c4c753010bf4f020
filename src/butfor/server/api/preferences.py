"""Routes for a project's prices, and for which of its tools write."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Path, Response
from pydantic import Field

from butfor.contract.kinds import Effect
from butfor.server.analysis.effects import ToolEffects
from butfor.server.api.inputs import Body
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import Scoped, Served
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.explanation import EffectBasis
from butfor.server.model.price import Price
from butfor.server.model.run import Page
from butfor.server.store.run_statistics import ToolUse

router = APIRouter()

_MAX_LISTED_TOOLS = 2000

Name = Annotated[str, Path(min_length=1, max_length=512)]
PerMillion = Annotated[float, Field(ge=0, le=1e6, allow_inf_nan=False)]


class Rates(Body):
    """USD per million tokens. A cache price that is left out is the input price."""

    input: PerMillion
    output: PerMillion
    cache_read: PerMillion | None = None
    cache_write: PerMillion | None = None


class ToolEffect(Body):
    effect: Effect


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    effect: Effect
    basis: EffectBasis
    runs: int


@router.get("/prices", response_model=Page[Price], dependencies=needs("traces"))
def list_prices(scope: Scoped, services: Served) -> Response:
    """The project's own prices, which go before the bundled ones."""
    return JsonReply(Page(list(services.stores.preferences.prices(scope))))


@router.put("/prices/{model:path}", status_code=204, dependencies=needs("configure"))
def put_price(model: Name, rates: Rates, scope: Scoped, services: Served) -> None:
    """Price a model, or with a closing * all whose names start alike. Past runs are priced again."""
    services.stores.preferences.set_price(scope, Price(model, **rates.model_dump()))
    services.run_index.redo(scope)


@router.delete("/prices/{model:path}", status_code=204, dependencies=needs("configure"))
def delete_price(model: Name, scope: Scoped, services: Served) -> None:
    if not services.stores.preferences.remove_price(scope, model):
        raise NotFoundError(f"This project has set no price for {model}.")
    services.run_index.redo(scope)


@router.get("/tools", response_model=Page[Tool], dependencies=needs("traces"))
def list_tools(scope: Scoped, services: Served) -> Response:
    """The tools that runs have called or that are declared, and why each counts as reading or writing."""
    services.run_index.catch_up(scope)
    declared = services.stores.preferences.tool_effects(scope)
    uses = {use.name: use for use in services.stores.statistics.tools(scope, _MAX_LISTED_TOOLS)}
    uses |= {name: ToolUse(name, None, 0) for name in declared if name not in uses}
    effects = ToolEffects(declared)
    return JsonReply(
        Page([Tool(use.name, *effects.of(use.name, use.annotated), use.runs) for use in uses.values()])
    )


@router.put("/tools/{name:path}", status_code=204, dependencies=needs("configure"))
def put_tool(name: Name, declaration: ToolEffect, scope: Scoped, services: Served) -> None:
    """Declare whether the tool changes anything outside the agent. Past runs are explained again."""
    services.stores.preferences.set_tool_effect(scope, name, declaration.effect)
    services.verdict_index.redo(scope)


@router.delete("/tools/{name:path}", status_code=204, dependencies=needs("configure"))
def delete_tool(name: Name, scope: Scoped, services: Served) -> None:
    """Take the declaration back, so that the effect is inferred again."""
    if not services.stores.preferences.remove_tool_effect(scope, name):
        raise NotFoundError(f"Nothing is declared about the tool {name}.")
    services.verdict_index.redo(scope)
