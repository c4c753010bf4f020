"""A process of a cluster takes a request only in its role, and once it knows what the others have changed."""

import asyncio
from http import HTTPStatus

from butfor.server.api.services import Services
from butfor.server.store.cluster.settings import ProcessRole
from butfor.server.store.errors import StoreUnavailableError

_PATIENCE_SECONDS = 10  # with the wait for a thread, or requests would pile up before a store that hangs


async def obstacle_in_cluster(services: Services, role: ProcessRole) -> tuple[HTTPStatus, str] | None:
    if (peers := services.stores.peers).is_alone:
        return None
    if role not in services.roles:
        return HTTPStatus.MISDIRECTED_REQUEST, f"This request is for a Butfor process with the role {role}."
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            await asyncio.to_thread(peers.catch_up)
    except TimeoutError:
        return HTTPStatus.SERVICE_UNAVAILABLE, "The record store does not answer."
    except StoreUnavailableError as error:
        return HTTPStatus.SERVICE_UNAVAILABLE, f"{error}."
    return None
