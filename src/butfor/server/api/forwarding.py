"""Routes for the OTLP backends that a project forwards to."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.forwarding.model import ForwardingBackend, ForwardingBackends, ForwardingTest
from butfor.server.forwarding.settings import BackendChange, NewBackend

router = APIRouter(prefix="/forwarding", dependencies=needs("govern"))

Name = Annotated[str, Path(max_length=64)]


@router.get("", response_model=ForwardingBackends)
def list_backends(scope: OwnScope, services: Served) -> Response:
    """Each with its backlog. The values of its headers are never shown."""
    return JsonReply(services.forwarding.all(scope))


@router.post("", status_code=201, response_model=ForwardingBackend)
def add_backend(new: NewBackend, scope: OwnScope, services: Served) -> Response:
    """This and the other changes are for those who manage the server."""
    return JsonReply(services.forwarding.add(scope, new), 201)


@router.patch("/{name}", response_model=ForwardingBackend)
def change_backend(name: Name, change: BackendChange, scope: OwnScope, services: Served) -> Response:
    return JsonReply(services.forwarding.change(scope, name, change))


@router.delete("/{name}", status_code=204)
def remove_backend(name: Name, scope: OwnScope, services: Served) -> None:
    """What waits for it is not sent."""
    services.forwarding.remove(scope, name)


@router.post("/{name}/test", response_model=ForwardingTest)
def test_backend(name: Name, scope: OwnScope, services: Served) -> Response:
    """Sends it one made-up span."""
    return JsonReply(services.forwarding.test(scope, name))
