"""A server with no sign-in is safe only while nothing but this machine's own programs can use it."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    host = host.lower().removesuffix(".")
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def foreign_header(host: str, origin: str | None) -> str | None:
    """Why a request is refused, if it is.

    A web page can reach loopback through a name that its owner points there, which shows in Host, or by
    posting to it, which shows in Origin.
    """
    try:
        if "@" in host or not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return "The Host header does not name this machine. Use localhost or 127.0.0.1."
    except ValueError:
        return "The Host header is not a host name."
    if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
        return "The Origin header names another site. Only Butfor's own pages may call it from a browser."
    return None
