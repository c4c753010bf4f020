"""The three stores of an installation, and how those of a data folder are opened."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from butfor.server.store.arrival_clock import ArrivalClock
from butfor.server.store.blob_places import FolderPlace
from butfor.server.store.blobs import BlobStore
from butfor.server.store.embedded_engine import EmbeddedEngine
from butfor.server.store.engine import Engine
from butfor.server.store.folder import DataFolder
from butfor.server.store.keyring import Keyring, KeyringFile, OperatorKeys
from butfor.server.store.records import Records
from butfor.server.store.schema import VERSIONS
from butfor.server.store.snapshots import Snapshots

_LATEST_VERSION = "SELECT max(version) FROM ({})".format(
    " UNION ALL ".join(f"SELECT max({column}) AS version FROM {table}" for table, column in VERSIONS.items())
)


@dataclass(frozen=True, slots=True)
class Backends:
    keyring: Keyring
    records: Records
    blobs: BlobStore
    engine: Engine
    clock: ArrivalClock
    folder: DataFolder | None = None  # a cluster has neither
    snapshots: Snapshots | None = None


def open_folder(path: Path, keys: OperatorKeys, stack: ExitStack) -> Backends:
    folder = stack.enter_context(closing(DataFolder(path)))
    keyring = Keyring(KeyringFile(folder), keys)
    records = stack.enter_context(closing(Records(folder.records, keyring.cipher)))
    blobs = BlobStore(FolderPlace(folder), keyring.cipher, records.peers)
    engine = stack.enter_context(closing(EmbeddedEngine(folder, keyring.cipher)))
    keyring.encrypt_plain_data(records, blobs, engine)
    latest = engine.rows("SELECT project, max(received_ns) FROM spans GROUP BY project", {})
    clock = ArrivalClock({row[0]: row[1] for row in latest})
    # The clock may have been set back since, and a derived row replaces only those of an earlier time.
    records.peers.not_before(engine.rows(_LATEST_VERSION, {})[0][0])
    return Backends(keyring, records, blobs, engine, clock, folder, Snapshots(folder, records, engine, blobs))
