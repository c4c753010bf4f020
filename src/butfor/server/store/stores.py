"""All the stores of one installation, opened and closed together."""

from contextlib import ExitStack
from pathlib import Path

from butfor.server.store.action_spans import ActionSpans
from butfor.server.store.backends import Backends, open_folder
from butfor.server.store.checks import CheckQueue
from butfor.server.store.cluster.settings import ClusterSettings
from butfor.server.store.cursors import Cursors
from butfor.server.store.drills import DrillStore
from butfor.server.store.dropped_runs import DroppedRuns
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.feedback import FeedbackStore
from butfor.server.store.journal import Journal
from butfor.server.store.keyring import OperatorKeys
from butfor.server.store.makeups import MakeupStore
from butfor.server.store.memory_uses import MemoryUses
from butfor.server.store.observations import ObservationStore
from butfor.server.store.passages import PassageStore
from butfor.server.store.preferences import Preferences
from butfor.server.store.reconcilers import ReconcilerStore
from butfor.server.store.run_statistics import RunStatistics
from butfor.server.store.run_traits import RunTraits
from butfor.server.store.runs import RunStore
from butfor.server.store.search import SpanSearch
from butfor.server.store.signals import SignalStore
from butfor.server.store.source_uses import SourceUses
from butfor.server.store.spans import SpanStore
from butfor.server.store.subjects import Subjects
from butfor.server.store.verdicts import VerdictStore
from butfor.server.store.writer import SpanWriter

_NO_KEYS = OperatorKeys()


def _open(place: Path | ClusterSettings | Backends, keys: OperatorKeys, stack: ExitStack) -> Backends:
    if isinstance(place, Backends):  # whoever opened them closes them
        return place
    if isinstance(place, Path):
        return open_folder(place, keys, stack)
    try:
        from butfor.server.store.cluster.opening import open_cluster
    except ModuleNotFoundError as error:
        raise UnusableFolderError(
            f"A cluster needs {error.name}, which is not installed. Install Butfor with its extra `cluster`."
        ) from None
    return open_cluster(place, keys, stack)


class Stores:
    def __init__(
        self, place: Path | ClusterSettings | Backends, min_free_bytes: int, keys: OperatorKeys = _NO_KEYS
    ) -> None:
        with ExitStack() as stack:
            opened = _open(place, keys, stack)
            self._closing = stack.pop_all()
        self.keyring, self.records, self.blobs = opened.keyring, opened.records, opened.blobs
        self.engine, self.folder, self.snapshots = opened.engine, opened.folder, opened.snapshots
        self.is_trial = bool(self.folder and self.folder.is_trial)
        self.peers = self.records.peers
        self.journal = Journal(self.records)
        self.subjects = Subjects(self.records)
        self.preferences = Preferences(self.records)
        self.drills = DrillStore(self.records, self.subjects)
        self.cursors = Cursors(self.records)
        self.reconcilers = ReconcilerStore(self.records)
        self.checks = CheckQueue(self.records)
        self.passages = PassageStore(self.engine, self.cursors, self.peers)
        self.engine.has_passages = self.passages.are_kept
        self.writer = SpanWriter(self.engine, opened.clock, self.peers, min_free_bytes)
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

    def close(self) -> None:
        self.writer.close()
        self._closing.close()
