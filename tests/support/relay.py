"""A real SMTP relay on loopback, which takes the login `ana` with the password `right`."""

import ssl
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support.server import free_port


@contextmanager
def relay_with(security, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            received.append((envelope, session.authenticated))
            return "250 OK"

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=(login.login, login.password) == (b"ana", b"right"), handled=False)

    ways = {"starttls": {"tls_context": context}, "tls": {"ssl_context": context, "auth_require_tls": False}}
    server = Controller(
        Handler(), "127.0.0.1", free_port(), ready_timeout=60, authenticator=check, **ways.get(security, {})
    )
    server.start()
    try:
        yield server.port, received
    finally:
        server.stop()
