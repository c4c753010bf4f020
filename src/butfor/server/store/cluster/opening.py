"""Opens the stores of a cluster, which any number of processes may do at once."""

from collections.abc import Mapping
from contextlib import ExitStack, closing

from butfor.server.store.backends import Backends
from butfor.server.store.cluster.arrival_clock import SharedArrivalClock
from butfor.server.store.cluster.blobs import open_blobs
from butfor.server.store.cluster.engine import ServerEngine
from butfor.server.store.cluster.peers import ClusterPeers
from butfor.server.store.cluster.records import PostgresRecords
from butfor.server.store.cluster.settings import ClusterSettings
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.keyring import Keyring, OperatorKeys

KEYRING = "keyring"  # among the cluster's facts
MIGRATING = "migrating"
_OPENED = "opened"


class _SharedKeyring:
    name = "The cluster"

    def __init__(self, peers: ClusterPeers) -> None:
        self._peers = peers

    def read(self) -> bytes | None:
        return self._peers.coordination.fact(KEYRING)

    def write(self, wrapped: bytes) -> None:
        """Those that wait to open the stores have not yet read the keyring."""
        if self._opened_by():
            raise UnusableFolderError(
                "Other processes of the cluster are running, and could not read what a new key encrypts. "
                "Stop them all before you switch encryption on or change its key."
            )
        self._peers.coordination.set_fact(KEYRING, wrapped)

    def note_opened(self) -> None:
        self._peers.coordination.set_fact(_OPENED, " ".join([*self._opened_by(), self._peers.id]).encode())

    def _opened_by(self) -> list[str]:
        process_ids = (self._peers.coordination.fact(_OPENED) or b"").decode().split()
        return list(filter(self._peers.is_alive, process_ids))


def open_cluster(
    settings: ClusterSettings, keys: OperatorKeys, stack: ExitStack, migrated: Mapping[str, int] | None = None
) -> Backends:
    """`butfor migrate` gives the last arrival that it has copied into each project."""
    assert settings.postgres_url
    url = settings.postgres_url.get_secret_value()
    peers = stack.enter_context(closing(ClusterPeers(url)))
    with peers.lock("opening"):
        if migrated is None and peers.coordination.fact(MIGRATING):
            raise UnusableFolderError(
                "The cluster is only partly filled: `butfor migrate` has not ended. "
                "If it was interrupted, run it again."
            )
        keyring = Keyring(place := _SharedKeyring(peers), keys)
        peers.cipher = keyring.cipher
        records = stack.enter_context(closing(PostgresRecords(url, keyring.cipher, peers)))
        blobs = open_blobs(settings, keyring.cipher, records)
        installation = records.installation_key("installation").id
        engine = stack.enter_context(closing(ServerEngine(settings, peers, installation)))
        keyring.encrypt_plain_data(records, blobs)
        place.note_opened()
    clock = stack.enter_context(closing(SharedArrivalClock(peers, engine, installation)))
    if migrated:
        clock.adopt(migrated)
    return Backends(keyring, records, blobs, engine, clock)
