"""What evaluation, prompts, the registry and guardrails take from the rest of the server."""

import threading
from collections.abc import Callable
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
    on_close: Callable[[Callable[[], object]], object]  # called as shutdown begins
    is_closing: threading.Event  # set before any of those is called
