"""What evaluation, prompts, the registry and guardrails take from the rest of the server."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from butfor.server.capture.service import Capture
from butfor.server.ingest.preparation import Preparer
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.run_lists import RunLists
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.traces import Traces
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.settings import Settings
from butfor.server.store.stores import Stores


class Closing:
    """The parts stop in three steps, in whatever order they were made."""

    def __init__(self) -> None:
        self.has_begun = threading.Event()
        self.interruptions, self.endings = ExitStack(), ExitStack()

    def close(self) -> None:
        self.has_begun.set()
        self.interruptions.close()
        self.endings.close()


@dataclass(frozen=True, slots=True)
class Parts:
    settings: Settings
    stores: Stores
    capture: Capture
    preparer: Preparer
    traces: Traces
    tasks: Tasks
    explanations: Explanations
    run_index: RunIndex
    run_lists: RunLists
    verdict_index: VerdictIndex
    actor_names: Callable[[str], dict[str, str]]  # of a project
    is_closing: threading.Event  # set as shutdown begins
    on_interrupt: Callable[[Callable[[], object]], object]  # called next, to end what threads wait for
    on_close: Callable[[Callable[[], object]], object]  # called last, to wait for those threads
