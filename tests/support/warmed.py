"""What every test server would do at its start, done once in the process that they are forked from."""

import gc

from butfor.server import app

_application = app.create_application()
_application.openapi()  # which builds each route, as the first request to it would
app.create_application = lambda: _application
gc.freeze()
