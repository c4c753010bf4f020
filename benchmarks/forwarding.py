"""What forwarding costs: CPU time of the process from stored rows to a gzipped request, on the golden traces.

python benchmarks/forwarding.py
"""

import gzip
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import get_args

from butfor.server import otlp
from butfor.server.attestation.service import Attestations
from butfor.server.capture.service import Capture
from butfor.server.forwarding.lane import MAX_BATCH
from butfor.server.forwarding.model import ContentPolicy
from butfor.server.forwarding.parcels import Packer
from butfor.server.forwarding.stored import Stored
from butfor.server.ingest.erased import Erased
from butfor.server.ingest.preparation import Preparer
from butfor.server.model.raw import RawSpan
from butfor.server.model.scope import Scope
from butfor.server.otlp.to_protobuf import trace_request
from butfor.server.store.stores import Stores

ROUNDS = 10
GOLDEN = Path(__file__).parents[1] / "tests/data/golden"
PROJECT = Scope("default", "admin")


def microseconds_a_span(stores: Stores, capture: Capture, content: ContentPolicy) -> float:
    began, spans, position = time.process_time(), 0, 0
    stored, through_ns = Stored(stores.engine, PROJECT, True), stores.writer.committed_through(PROJECT)
    while position < through_ns:
        stretch = stored.stretch(position, through_ns, MAX_BATCH)
        rows, first_left_ns = Packer(stores, capture, PROJECT, content).parcel(stretch.arrivals)
        request = trace_request(row.record for row in rows if isinstance(row.record, RawSpan))
        gzip.compress(request.SerializeToString(), 1)
        spans, position = spans + len(rows), first_left_ns - 1 if first_left_ns else stretch.through_ns
    return (time.process_time() - began) / spans * 1e6


def main() -> None:
    body = b"".join(path.read_bytes() for path in sorted(GOLDEN.glob("*/traces-*.pb")))
    with tempfile.TemporaryDirectory() as folder, closing(Stores(Path(folder), 0)) as stores:
        capture = Capture(stores)
        preparer = Preparer(stores, capture, Attestations(stores), Erased(stores, capture))
        spans = otlp.decode_traces(body, otlp.Encoding.PROTOBUF).records
        stores.writer.write(PROJECT, preparer.span_rows(PROJECT, spans)).result()
        for content in get_args(ContentPolicy):
            best = min(microseconds_a_span(stores, capture, content) for _ in range(ROUNDS))
            print(f"{content:<8}{best:6.0f} µs a span")


if __name__ == "__main__":
    main()
