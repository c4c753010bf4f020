"""What may be given as the address of a destination, and as its headers. No message quotes either."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from pydantic import HttpUrl, ValidationError

MAX_URL_CHARACTERS = 2000
MAX_HEADERS = 20
MAX_HEADER_CHARACTERS = 8000

_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9a-z]{1,100}")
_OWN_HEADERS = {
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
}


def checked_url(given: str) -> str:
    """In its normal form. Raises ValueError, so that it can serve as a validator."""
    if len(given) > MAX_URL_CHARACTERS:
        raise ValueError(f"the address is longer than {MAX_URL_CHARACTERS:,} characters")
    if not re.fullmatch(r"https?://[^\s/]\S*", given.strip(), re.IGNORECASE):
        raise ValueError("the address must begin with http:// or https://, and hold no spaces")
    try:
        url = HttpUrl(given.strip())
    except ValidationError:
        raise ValueError("the address has no valid host and port") from None
    if url.username or url.password:
        raise ValueError("the address holds a user name or password. Give those in a header")
    return str(url).partition("#")[0]


def checked_headers(given: Mapping[str, str]) -> dict[str, str]:
    """With names in lower case."""
    if len(given) > MAX_HEADERS:
        raise ValueError(f"there are more than {MAX_HEADERS} headers")
    headers = {name.strip().lower(): value.strip() for name, value in given.items()}
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("a header's name holds a character that HTTP does not allow")
        if name in _OWN_HEADERS:
            raise ValueError(f"Butfor sets the header {name} itself")
        if not (value.isascii() and value.isprintable() and len(value) <= MAX_HEADER_CHARACTERS):
            raise ValueError(f"the header {name} is too long, or holds a character that HTTP does not allow")
    return headers


def origin(url: str) -> str:
    """The part that may be shown. A path or a query is often the secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"
