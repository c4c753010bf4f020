"""Reads the settings, opens the stores, and serves."""

import asyncio
import gc
import logging
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import uvicorn
import uvloop

from butfor.server import safeguards
from butfor.server.access.loopback import is_loopback
from butfor.server.api.application import create_application
from butfor.server.api.services import Services
from butfor.server.health import logs
from butfor.server.health.stopping import Shutdown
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

_CLOSING_SECONDS = 1  # for connections, once their requests have had their time


def serve(**given: Any) -> bool:
    """Serve until interrupted. What is not `given` comes from the environment, or is the default.

    Raises CannotStart. If the log is in JSON, the reason goes there instead and the result is False.
    """
    settings = safeguards.settings(given)
    logs.configure(settings.log_format, settings.log_level)
    try:
        _run(settings)
    except CannotStart as error:
        if settings.log_format == "text":
            raise
        logger.error("%s", str(error), extra={"event": "cannot_start"})
        return False
    return True


def _run(settings: Settings) -> None:
    admin_key, encryption_keys = safeguards.admin_key(settings), safeguards.encryption_keys(settings)
    certificate = safeguards.certificate(settings)
    reconcilers = _reconcilers(settings)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port, "--port"))
        if settings.grpc_port and "ingest" in settings.roles:  # gRPC's own error does not say what is wrong
            _listen(settings.host, settings.grpc_port, "--grpc-port").close()
        try:
            stores = _open_stores(settings, encryption_keys, stack)
            above_the_stores = stack.enter_context(ExitStack())
            services = wire(settings, stores, admin_key, above_the_stores)
            services.background.begin(is_worker="worker" in settings.roles)
            if "worker" in settings.roles:
                _start_reconciling(services.dispatcher, reconcilers, above_the_stores)
        except (UnusableFolderError, StoreUnavailableError) as error:
            raise CannotStart(str(error)) from error
        # Ingest makes millions of short-lived objects and no cycles; looking for them would cost a fifth.
        gc.freeze()
        gc.set_threshold(100_000, 20, 20)
        gc.enable()
        sys.setswitchinterval(0.001)  # a request waits this long for a busy thread after each query
        shutdown = Shutdown(
            services.health, services.background, services.begin_stopping, settings.shutdown_delay_seconds
        )
        uvloop.run(_serve(settings, services, listener, certificate, shutdown))
        above_the_stores.close()
        shutdown.leave_if_busy()
    shutdown.note_stopped()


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
    place = safeguards.place_of_the_data(settings)
    stores = stack.enter_context(closing(Stores(place, settings.min_free_mib * 2**20, keys)))
    if parts := stores.engine.detached_parts():
        logger.error("The span store has put aside files that it could not read: %s", ", ".join(parts))
    return stores


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, shutdown: Shutdown) -> None:
        super().__init__(config)
        self._shutdown = shutdown

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        self._shutdown.listen(lambda: setattr(self, "should_exit", True))
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The port stays open during the drain, so that a sender is told to retry."""
        await self._shutdown.drain()
        await super().shutdown(sockets)


def _announce(settings: Settings, services: Services, url: str, grpc_address: str | None) -> None:
    folder, is_encrypted = services.stores.folder, services.stores.keyring.cipher.is_on
    roles = sorted(settings.roles)
    served = "pages, API and OTLP over HTTP" if folder else f"as {', '.join(roles)}"
    if settings.log_format == "text":
        lines = [f"Butfor is at {url} ({served})"]
        lines += [f"People reach it at {settings.public_url}"] if settings.public_url else []
        lines += [f"OTLP over gRPC is at {grpc_address}"] if grpc_address else []
        lines.append(f"Data is in {folder.path if folder else 'the cluster'}" + ", encrypted" * is_encrypted)
        lines += [] if services.gate.is_open else ["Sign-in is on"]
        print(*lines, sep="\n", file=sys.stderr, flush=True)
    fields = {"event": "started", "version": version("butfor"), "url": url, "grpc": grpc_address}
    place = (
        {"data_dir": str(folder.path)} if folder else {"process_id": services.stores.peers.id, "roles": roles}
    )
    logger.info("Butfor has started.", extra=fields | place | {"encrypted": is_encrypted})
    if is_encrypted and not folder:
        logger.warning("The key encrypts records and blobs. Spans need an encrypted disk in ClickHouse.")
    if not (settings.tls_cert or is_loopback(settings.host) or settings.trusted_proxies):
        logger.warning("Without TLS, keys and spans cross the network in the clear. See --tls-cert.")
    if not settings.public_url and (settings.tls_cert or not is_loopback(settings.host)):
        logger.warning("Alerts will link to %s. BUTFOR_PUBLIC_URL gives the address that people type.", url)
    if services.gate.is_open and services.access.has_been_guarded():
        logger.warning("This data has keys or projects, but sign-in is off. BUTFOR_ADMIN_KEY switches it on.")
    if services.stores.is_trial:
        logger.warning("This folder is a trial restore. It sends no alert and forwards nothing.")


async def _serve(
    settings: Settings,
    services: Services,
    listener: socket.socket,
    certificate: Certificate | None,
    shutdown: Shutdown,
) -> None:
    application = create_application()
    application.state.services = services
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    grpc_server, grpc_address = None, f"{host}:{settings.grpc_port}" if services.grpc_port else None
    if grpc_address:
        from butfor.server.api.otlp_grpc import start_grpc

        try:
            grpc_server = await start_grpc(services, grpc_address, certificate)
        except RuntimeError as error:
            raise CannotStart(f"Cannot serve gRPC on port {settings.grpc_port}.") from error
    _announce(
        settings, services, f"{'https' if certificate else 'http'}://{host}:{settings.port}", grpc_address
    )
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
        timeout_graceful_shutdown=_CLOSING_SECONDS,
    )
    try:
        await _Server(config, shutdown).serve([listener])
    finally:
        if grpc_server:
            await asyncio.shield(grpc_server.stop(_CLOSING_SECONDS))
