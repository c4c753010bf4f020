"""How an HTTP client reaches one server: whom it trusts, and whether through a proxy."""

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
