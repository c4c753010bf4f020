"""Routes for the OTLP backends that a project forwards to."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from butfor.server.api.logged import note_made
from butfor.server.api.replies import JsonReply
from butfor.server.api.rights import needs
from butfor.server.api.services import OwnScope, Served
from butfor.server.forwarding.model import ForwardingBackend, ForwardingBackends, ForwardingTest
from butfor.server.forwarding.settings import BackendChange, NewBackend
from butfor.server.outgoing.addresses import origin

router = APIRouter(prefix="/forwarding", dependencies=needs("govern"))

Name = Annotated[str, Path(max_length=64)]


@router.get("", response_model=ForwardingBackends)
def list_backends(scope: OwnScope, services: Served) -> Response:
    """Each with its backlog. The values of its headers are never shown."""
    return JsonReply(services.forwarding.all(scope))


@router.post("", status_code=201, response_model=ForwardingBackend)
def add_backend(new: NewBackend, request: Request, scope: OwnScope, services: Served) -> Response:
    """This and the other changes are for those who manage the server."""
    backend = services.forwarding.add(scope, new)
    note_made(request, origin(backend.url))  # an auditor must see where data goes
    return JsonReply(backend, 201)


@router.patch("/{name}", response_model=ForwardingBackend)
def change_backend(
    name: Name, change: BackendChange, request: Request, scope: OwnScope, services: Served
) -> Response:
    backend = services.forwarding.change(scope, name, change)
    if change.url:
        note_made(request, origin(backend.url))
    return JsonReply(backend)


@router.delete("/{name}", status_code=204)
def remove_backend(name: Name, scope: OwnScope, services: Served) -> None:
    """What waits for it is not sent."""
    services.forwarding.remove(scope, name)


@router.post("/{name}/test", response_model=ForwardingTest)
def test_backend(name: Name, scope: OwnScope, services: Served) -> Response:
    """Sends it one made-up span."""
    return JsonReply(services.forwarding.test(scope, name))
