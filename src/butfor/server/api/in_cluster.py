"""A process of a cluster takes a request only in its role, and once it knows what the others have changed."""

import asyncio
from http import HTTPStatus

from butfor.server.api.services import Services
from butfor.server.store.cluster.settings import ProcessRole
from butfor.server.store.errors import StoreUnavailableError


async def obstacle_in_cluster(services: Services, role: ProcessRole) -> tuple[HTTPStatus, str] | None:
    if (peers := services.stores.peers).is_alone:
        return None
    if role not in services.roles:
        return HTTPStatus.MISDIRECTED_REQUEST, f"This request is for a Butfor process with the role {role}."
    try:
        await asyncio.to_thread(peers.catch_up)
    except StoreUnavailableError as error:
        return HTTPStatus.SERVICE_UNAVAILABLE, f"{error}."
    return None
