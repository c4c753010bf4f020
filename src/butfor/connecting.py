"""An HTTP client of one server: whom it trusts, whether through a proxy, and why it was refused."""

import ssl
from typing import Any

import httpx

_LOOPBACK = ("127.0.0.1", "::1", "localhost")  # which no proxy could reach


def client_for(address: httpx.URL, **options: Any) -> httpx.Client:
    """SSL_CERT_FILE counts on loopback too. Loading the authorities takes longer than a short script runs."""
    trusted = (
        httpx.create_ssl_context() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )
    return httpx.Client(base_url=address, verify=trusted, trust_env=address.host not in _LOOPBACK, **options)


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
