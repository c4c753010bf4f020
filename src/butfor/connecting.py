"""An HTTP client of one server: whom it trusts, whether through a proxy, and why it was refused."""

import os
import re
import ssl
from typing import Any

import httpx

_LOOPBACK = ("127.0.0.1", "::1", "localhost")  # which no proxy could reach
_OWN_AUTHORITY = "OTEL_EXPORTER_OTLP_CERTIFICATE"
_CAUSES = {
    "(Hostname|IP address) mismatch": "its certificate is for another name; use that name in the address",
    "certificate has expired": "its certificate has expired",
    "CERTIFICATE_VERIFY_FAILED": (
        f"its certificate is not trusted; {_OWN_AUTHORITY} can name that of your own authority"
    ),
    "WRONG_VERSION_NUMBER|record layer failure": "it does not use TLS; write http://",
    "Connection refused": "nothing listens there; start `butfor serve`, or set BUTFOR_URL",
    "ConnectTimeout|No route to host|unreachable": "there is no answer; check the address and any firewall",
    "Name or service not known|name resolution|nodename nor servname|getaddrinfo": "its name is unknown",
    "complete message body": "its reply was cut short",
    "RemoteProtocolError|Connection reset": (
        "it hung up; if it uses TLS write https://, and give its HTTP port, not gRPC's"
    ),
}


class UnreadableAuthorityError(OSError):
    pass


def _authorities() -> ssl.SSLContext:
    """SSL_CERT_FILE takes the place of the public ones for a whole process, so an agent needs another way."""
    variable = "SSL_CERT_FILE"
    try:
        trusted = httpx.create_ssl_context()
        if own := os.environ.get(variable := _OWN_AUTHORITY):
            trusted.load_verify_locations(own)
    except OSError:
        raise UnreadableAuthorityError(f"{variable} names no readable certificate in PEM form") from None
    return trusted


def client_for(address: httpx.URL, **options: Any) -> httpx.Client:
    """Raises UnreadableAuthorityError. Loading the authorities takes longer than a short script runs."""
    trusted = _authorities() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.Client(base_url=address, verify=trusted, trust_env=address.host not in _LOOPBACK, **options)


def cause_of(error: Exception) -> str:
    """Why a request got no answer, and what to change. It quotes nothing, since an address may be secret."""
    if isinstance(error, UnreadableAuthorityError):
        return str(error)
    return next(
        (cause for sign, cause in _CAUSES.items() if re.search(sign, repr(error))), type(error).__name__
    )


def problem_in(response: httpx.Response) -> dict[str, Any]:
    """The API's problem document, or OTLP's status message in either of its encodings."""
    if "protobuf" in response.headers.get("content-type", ""):
        from google.protobuf.message import DecodeError
        from google.rpc.status_pb2 import Status

        try:
            return {"message": Status.FromString(response.content).message}
        except DecodeError:
            return {}
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}
