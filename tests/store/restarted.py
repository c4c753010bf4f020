"""One life of a data folder, for a process of its own."""

import json
import time
from contextlib import closing
from unittest import mock

from support.parts import preparer_for

from butfor.server import otlp
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.traces import Traces
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.store.stores import Stores

PROJECT = Scope("default", "admin")


def listed_spans(folder, request, seconds_ahead):
    clock = mock.patch("time.time_ns", lambda real=time.time_ns: real() + seconds_ahead * SECOND)
    with clock, closing(Stores(folder, min_free_bytes=0)) as stores:
        (span,) = otlp.decode_traces(json.dumps(request).encode(), otlp.Encoding.JSON).records
        stores.writer.write(PROJECT, preparer_for(stores).span_rows(PROJECT, [span])).result()
        RunIndex(stores, Traces(stores)).catch_up(PROJECT)
        return stores.runs.get(PROJECT, [span.trace_id])[span.trace_id].spans
