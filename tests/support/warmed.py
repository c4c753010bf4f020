"""What every test server would do at its start, done once in the process that they are forked from."""

import gc
from functools import cache
from importlib import import_module

import typer.main

_IMPORTED_WHEN_NEEDED = (
    "anyio._backends._asyncio",
    "butfor.server.api.otlp_grpc",
    "clickhouse_connect",
    "genai_prices.data",
    "lark",
    "multiprocessing.sharedctypes",
    "support.forked",
    "uvicorn.protocols.http.httptools_impl",
    "xml.etree.ElementTree",
)


def _warm():
    from butfor import cli
    from butfor.server import app

    for module in _IMPORTED_WHEN_NEEDED:
        import_module(module)
    typer.main.get_command = cache(typer.main.get_command)
    typer.main.get_command(cli.app)
    application = app.create_application()
    application.openapi()  # which builds each route, as the first request to it would
    app.create_application = lambda: application


gc.disable()
_warm()
gc.freeze()
gc.enable()
