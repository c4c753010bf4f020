"""Ids and names as parts of an address."""

from urllib.parse import quote

from butfor.client.errors import ButforError


def url_path(*segments: str) -> str:
    if "" in segments:
        raise ButforError("An id or a name cannot be empty.")
    # A bare dot is escaped too, or a tool called ".." would name another route.
    return "".join(
        "/" + quote(segment, safe="", errors="replace").replace(".", "%2E") for segment in segments
    )


def api_path(*segments: str) -> str:
    return "/api/v1" + url_path(*segments)
