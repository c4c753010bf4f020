"""The two addresses that a browser passes on its way to the identity provider and back. They need no key."""

from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from butfor.server.access.errors import ForbiddenError, RateLimitedError
from butfor.server.api.services import Served, Services
from butfor.server.api.visitors import NOT_OPEN, Visiting, is_https, own_address, signed_in
from butfor.server.people.errors import ProviderError
from butfor.server.people.provider import Provider

router = APIRouter(dependencies=[NOT_OPEN], default_response_class=RedirectResponse)

_MAX_PAGE_CHARACTERS = 2000  # it travels in a cookie


async def _provider(services: Served) -> Provider:
    if not services.sign_in.provider:
        raise HTTPException(404, "This server has no identity provider. BUTFOR_OIDC_ISSUER names one.")
    return services.sign_in.provider


Configured = Annotated[Provider, Depends(_provider)]


def _own_page(wanted: str) -> str:
    """Browsers drop tabs from an address and read a backslash as a slash, so those are escaped first."""
    page = quote(wanted, safe="/?&=%#:,+@")
    is_own = page.startswith("/") and not page.startswith("//") and len(page) <= _MAX_PAGE_CHARACTERS
    return page if is_own else "/"


def _refused(error: Exception, page: str, request: Request, services: Services) -> Response:
    """The reason goes in a cookie. In the address, anyone could put words on the sign-in page."""
    reply = RedirectResponse(f"/sign-in?{urlencode({'next': page})}", 303)
    services.sign_in.cookies.leave_note(reply, "refusal", {"reason": str(error)}, is_https(request, services))
    return reply


@router.get("/sign-in/oidc", status_code=303)
async def begin_provider_sign_in(
    request: Request,
    provider: Configured,
    services: Served,
    wanted: Annotated[str, Query(alias="next")] = "/",
) -> Response:
    """`next` is the page to open afterwards."""
    callback = own_address(request, services) + request.app.url_path_for("finish_provider_sign_in")
    try:
        url, begun = await provider.begin(callback)
    except ProviderError as error:
        return _refused(error, _own_page(wanted), request, services)
    reply = RedirectResponse(url, 303)
    note = begun | {"page": _own_page(wanted)}
    services.sign_in.cookies.leave_note(reply, "provider", note, is_https(request, services))
    return reply


@router.get("/sign-in/oidc/callback", status_code=303)
async def finish_provider_sign_in(
    request: Request, provider: Configured, visitor: Visiting, services: Served
) -> Response:
    """The redirect URI to register with the provider."""
    sign_in = services.sign_in
    begun = sign_in.cookies.note(request.headers, "provider")
    page = begun.get("page", "/")
    try:
        await run_in_threadpool(sign_in.attempts.require_some_left, visitor.address)
        identity = await provider.finish(begun, request.query_params)
        token = await run_in_threadpool(sign_in.with_identity, identity, visitor)
        reply = await run_in_threadpool(signed_in, RedirectResponse(page, 303), token, request, services)
    except ProviderError as error:
        await run_in_threadpool(sign_in.attempts.count_failure, visitor.address)
        reason = "The identity provider did not say who this is."
        await run_in_threadpool(sign_in.log.refused, None, visitor.address, "provider", reason)
        reply = _refused(error, page, request, services)
    except (ForbiddenError, RateLimitedError) as error:
        reply = _refused(error, page, request, services)
    sign_in.cookies.clear(reply, "provider", is_https(request, services))
    return reply
