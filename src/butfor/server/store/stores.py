"""All the stores of one data folder, opened and closed together."""

from pathlib import Path

from butfor.server.store.action_spans import ActionSpans
from butfor.server.store.arrival_clock import ArrivalClock
from butfor.server.store.blobs import BlobStore
from butfor.server.store.checks import CheckQueue
from butfor.server.store.cursors import Cursors
from butfor.server.store.drills import DrillStore
from butfor.server.store.dropped_runs import DroppedRuns
from butfor.server.store.engine import Engine
from butfor.server.store.feedback import FeedbackStore
from butfor.server.store.folder import DataFolder
from butfor.server.store.journal import Journal
from butfor.server.store.keyring import Keyring, OperatorKeys
from butfor.server.store.makeups import MakeupStore
from butfor.server.store.memory_uses import MemoryUses
from butfor.server.store.observations import ObservationStore
from butfor.server.store.preferences import Preferences
from butfor.server.store.reconcilers import ReconcilerStore
from butfor.server.store.records import Records
from butfor.server.store.run_statistics import RunStatistics
from butfor.server.store.run_traits import RunTraits
from butfor.server.store.runs import RunStore
from butfor.server.store.search import SpanSearch
from butfor.server.store.signals import SignalStore
from butfor.server.store.snapshots import Snapshots
from butfor.server.store.source_uses import SourceUses
from butfor.server.store.spans import SpanStore
from butfor.server.store.subjects import Subjects
from butfor.server.store.verdicts import VerdictStore
from butfor.server.store.writer import SpanWriter

_NO_KEYS = OperatorKeys()


class Stores:
    def __init__(self, data_dir: Path, min_free_bytes: int, keys: OperatorKeys = _NO_KEYS) -> None:
        self.folder = DataFolder(data_dir)
        self.keyring = Keyring(self.folder, keys)
        cipher = self.keyring.cipher
        self.records = Records(self.folder.records, cipher)
        self.peers = self.records.peers
        self.journal = Journal(self.records)
        self.subjects = Subjects(self.records)
        self.preferences = Preferences(self.records)
        self.drills = DrillStore(self.records, self.subjects)
        self.cursors = Cursors(self.records)
        self.reconcilers = ReconcilerStore(self.records)
        self.checks = CheckQueue(self.records)
        self.blobs = BlobStore(self.folder, cipher)
        self.engine = Engine(self.folder, cipher)
        self.snapshots = Snapshots(self.folder, self.records, self.engine, self.blobs)
        latest = self.engine.rows("SELECT project, max(received_ns) FROM spans GROUP BY project", {})
        clock = ArrivalClock({row[0]: row[1] for row in latest})
        self.writer = SpanWriter(self.engine, clock, self.peers, self.folder, min_free_bytes)
        self.spans = SpanStore(self.engine, self.blobs)
        self.observations = ObservationStore(self.engine)
        self.action_spans = ActionSpans(self.engine)
        self.memory_uses = MemoryUses(self.engine)
        self.search = SpanSearch(self.engine)
        self.runs = RunStore(self.engine)
        self.dropped_runs = DroppedRuns(self.engine)
        self.makeups = MakeupStore(self.engine)
        self.verdicts = VerdictStore(self.engine)
        self.signals = SignalStore(self.engine, self.records, self.subjects)
        self.feedback = FeedbackStore(self.records, self.subjects)
        self.statistics = RunStatistics(self.engine)
        self.traits = RunTraits(self.engine)
        self.source_uses = SourceUses(self.engine)

    def encrypt_stored(self) -> None:
        """Before anything else uses the stores. After a crash it goes on where it was."""
        self.records.encrypt_stored()
        self.blobs.encrypt_stored()
        self.engine.encrypt_stored()
        self.keyring.note_all_encrypted()

    def close(self) -> None:
        self.writer.close()
        self.engine.close()
        self.records.close()
        self.folder.close()
