"""What every test server would do at its start, done once in the process that they are forked from."""

import gc
from importlib import import_module

from butfor.server import app

_IMPORTED_WHEN_NEEDED = (
    "anyio._backends._asyncio",
    "butfor.server.api.otlp_grpc",
    "uvicorn.protocols.http.httptools_impl",
    "xml.etree.ElementTree",
)

for _module in _IMPORTED_WHEN_NEEDED:
    import_module(_module)

_application = app.create_application()
_application.openapi()  # which builds each route, as the first request to it would
app.create_application = lambda: _application
gc.freeze()
