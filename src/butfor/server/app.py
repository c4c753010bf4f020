"""Reads the settings, opens the stores, and serves."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

import uvicorn
import uvloop
from pydantic import ValidationError

from butfor.server import safeguards
from butfor.server.access.loopback import is_loopback
from butfor.server.api.application import create_application
from butfor.server.api.services import Services
from butfor.server.model.scope import Scope
from butfor.server.reconciliation.dispatch import Dispatcher, LocalDesk
from butfor.server.safeguards import CannotStart, Certificate
from butfor.server.settings import Settings
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.records import DEFAULT_PROJECT
from butfor.server.store.stores import Stores
from butfor.server.wiring import wire

if TYPE_CHECKING:
    from butfor.reconcilers.configuration import Reconciler

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 10


def serve(**given: Any) -> None:
    """Serve until interrupted. What is not `given` comes from the environment, or is the default."""
    settings = _settings(given)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    admin_key, encryption_keys = safeguards.admin_key(settings), safeguards.encryption_keys(settings)
    certificate = safeguards.certificate(settings)
    reconcilers = _reconcilers(settings)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port, "--port"))
        if settings.grpc_port:  # gRPC's own error does not say what is wrong
            _listen(settings.host, settings.grpc_port, "--grpc-port").close()
        try:
            services = wire(settings, _open_stores(settings, encryption_keys, stack), admin_key, stack)
            _start_reconciling(services.dispatcher, reconcilers, stack)
        except (UnusableFolderError, StoreUnavailableError) as error:
            raise CannotStart(str(error)) from error
        # Ingest makes millions of short-lived objects and no cycles; looking for them would cost a fifth.
        gc.freeze()
        gc.set_threshold(100_000, 20, 20)
        gc.enable()
        sys.setswitchinterval(0.001)  # a request waits this long for a busy thread after each query
        uvloop.run(_serve(settings, services, listener, certificate))


def _settings(given: dict[str, Any]) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        faults = [f"BUTFOR_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()]
        raise CannotStart(" ".join(faults)) from None


def _reconcilers(settings: Settings) -> list["Reconciler"]:
    if not settings.reconcilers:
        return []
    from butfor.reconcilers.configuration import load
    from butfor.reconcilers.errors import ConfigurationError

    try:
        return load(settings.reconcilers)
    except ConfigurationError as error:
        raise CannotStart(str(error)) from None


def _start_reconciling(dispatcher: Dispatcher, reconcilers: list["Reconciler"], stack: ExitStack) -> None:
    project = Scope(DEFAULT_PROJECT, "verifier")
    dispatcher.registry.keep_in_server(project, [one.declaration.key for one in reconcilers])
    if reconcilers:
        from butfor.reconcilers.worker import Workers

        stack.enter_context(closing(Workers(LocalDesk(dispatcher, project), reconcilers))).start()


def _listen(host: str, port: int, flag: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise CannotStart(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with {flag}."
        ) from None


def _open_stores(settings: Settings, keys: OperatorKeys, stack: ExitStack) -> Stores:
    stores = stack.enter_context(closing(Stores(settings.data_dir, settings.min_free_mib * 2**20, keys)))
    if stores.keyring.has_plain_data_left:
        print(f"Encrypting {stores.folder.path}", file=sys.stderr, flush=True)
        stores.encrypt_stored()
    if parts := stores.engine.detached_parts():
        logger.error("The span store has put aside files that it could not read: %s", ", ".join(parts))
    return stores


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, begin_stopping: Callable[[], None]) -> None:
        super().__init__(config)
        self._begin_stopping = begin_stopping

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A request that waits for a model would hold up the drain."""
        await asyncio.to_thread(self._begin_stopping)
        await super().shutdown(sockets)


async def _serve(
    settings: Settings, services: Services, listener: socket.socket, certificate: Certificate | None
) -> None:
    application = create_application()
    application.state.services = services
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    scheme = "https" if certificate else "http"
    lines = [f"Butfor is at {scheme}://{host}:{settings.port} (pages, API and OTLP over HTTP)"]
    grpc_server = None
    if settings.grpc_port:
        from butfor.server.api.otlp_grpc import start_grpc

        try:
            grpc_server = await start_grpc(services, f"{host}:{settings.grpc_port}", certificate)
        except RuntimeError as error:
            raise CannotStart(f"Cannot serve gRPC on port {settings.grpc_port}.") from error
        lines.append(f"OTLP over gRPC is at {host}:{settings.grpc_port}")
    lines.append(
        f"Data is in {services.stores.folder.path}" + ", encrypted" * services.stores.keyring.cipher.is_on
    )
    if not (certificate or is_loopback(settings.host) or settings.trusted_proxies):
        lines.append("Without TLS, keys and spans cross the network in the clear. See --tls-cert.")
    print(*lines, sep="\n", file=sys.stderr, flush=True)
    config = uvicorn.Config(
        application,
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=settings.trusted_proxies,
        ssl_certfile=settings.tls_cert and settings.tls_cert.expanduser(),
        ssl_keyfile=settings.tls_key and settings.tls_key.expanduser(),
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    # Uvicorn raises the signal again once it has drained. That must not stop the stores from closing.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    try:
        await _Server(config, services.begin_stopping).serve([listener])
    finally:
        if grpc_server:
            await asyncio.shield(grpc_server.stop(_DRAIN_SECONDS))
