"""Parts of the server, for tests that run them without a server."""

import tempfile
from contextlib import closing, contextmanager
from unittest import mock

from butfor.server.attestation.service import Attestations
from butfor.server.capture.service import Capture
from butfor.server.ingest.erased import Erased
from butfor.server.ingest.preparation import Preparer
from butfor.server.store.stores import Stores


def preparer_for(stores):
    capture = Capture(stores)
    return Preparer(stores, capture, Attestations(stores), Erased(stores, capture))


@contextmanager
def opened_stores(folder):
    """In this process, whose temporary files the engine would else keep in that folder for good."""
    with mock.patch.object(tempfile, "tempdir", tempfile.tempdir), closing(Stores(folder, 0)) as stores:
        yield stores
