"""`butfor serve`."""

import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from butfor.cli.exits import Status, fail
from butfor.cli.extras import require_extra


def serve(
    data_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where everything is stored. Default: your user data folder."),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option("--host", metavar="HOST", help="The address to listen on. Default: 127.0.0.1."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            metavar="PORT",
            help="The port for OTLP/HTTP, the API and the pages. Default: 4318.",
        ),
    ] = None,
    grpc_port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, metavar="PORT", help="The port for OTLP/gRPC; 0 is off. Default: 4317."
        ),
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTP and gRPC over TLS with this certificate.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")
    ] = None,
    reconcilers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run the reconcilers of this file in the server.")
    ] = None,
    roles: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="In a cluster, some of ingest, web and worker. Default: all three."
        ),
    ] = None,
    log_format: Annotated[
        str | None, typer.Option(metavar="text|json", help="How the log is written. Default: text.")
    ] = None,
    log_level: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="debug, info, warning or error. Default: info.")
    ] = None,
) -> None:
    """Start the server.

    Each option is also a variable, such as BUTFOR_DATA_DIR. BUTFOR_ADMIN_KEY switches sign-in on, and
    docs/settings.md has the rest.
    """
    gc.disable()  # until the server has started, which is then a fifth quicker
    require_extra("server")
    from butfor.server import app
    from butfor.server.safeguards import CannotStart

    options: dict[str, Any] = {"data_dir": data_dir, "host": host, "port": port, "grpc_port": grpc_port}
    options |= {"tls_cert": tls_cert, "tls_key": tls_key, "reconcilers": reconcilers}
    options |= {"roles": roles, "log_format": log_format, "log_level": log_level}
    try:
        has_served = app.serve(**{name: value for name, value in options.items() if value is not None})
    except CannotStart as error:
        fail(str(error))
    if not has_served:
        raise typer.Exit(Status.ERROR)
