"""Tries a guardrail on past traffic. Nothing is stored: the cursor is all the state that a trial has."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from butfor.evaluators import SpecError, Trajectory
from butfor.guardrails.guardrail import Guardrail
from butfor.guardrails.past import Stated, Tried, tried_on
from butfor.guardrails.past.snippets import shadow_snippet
from butfor.guardrails.specs import from_spec
from butfor.server.evaluation.service import Evaluation
from butfor.server.guardrails.trial_runs import PastRun, PastRuns, Reached, stated_in
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.parts import Parts
from butfor.server.store.errors import StoreUnavailableError

logger = logging.getLogger(__name__)

SECONDS_A_PAGE = 1.0
SECONDS_A_RUN = 10.0

Item = TypeVar("Item")


@dataclass(slots=True)
class TriedGuardrail:
    name: str
    version: str
    demands: str
    snippet: str | None  # Python that switches it on in shadow mode


@dataclass(slots=True)
class TriedRun:
    run: PastRun
    result: Tried


@dataclass(slots=True)
class GuardrailTrialPage:
    guardrail: TriedGuardrail
    items: list[TriedRun]
    next_cursor: str | None


@dataclass(slots=True)
class RunToTry:
    run: PastRun
    trajectory: Trajectory | None  # None where it could not be read
    stated: dict[str, Stated] = field(default_factory=dict)  # by span id


@dataclass(slots=True)
class RunsToTry:
    items: list[RunToTry]
    next_cursor: str | None


class GuardrailTrials:
    def __init__(self, parts: Parts, evaluation: Evaluation) -> None:
        self._runs = PastRuns(parts)
        self._trajectories = evaluation.trajectories
        self._thread = ThreadPoolExecutor(1, "guardrail-trials")
        parts.on_close(lambda: self._thread.shutdown(cancel_futures=True))

    async def in_turn(self, work: Callable[[], Item]) -> Item:
        """All trials share one thread, and hold none of those that other requests need."""
        return await asyncio.wrap_future(self._thread.submit(copy_context().run, work))

    def try_out(
        self, scope: Scope, spec: Mapping[str, Any], selection: Selection, cursor: str | None, limit: int
    ) -> GuardrailTrialPage:
        try:
            guardrail = from_spec({**spec, "on_error": spec.get("on_error") or "closed"})
        except SpecError as error:
            raise BadQuestionError(str(error)) from None
        about = TriedGuardrail(
            guardrail.name, guardrail.version, guardrail.describe(), shadow_snippet(guardrail)
        )
        reached = self._runs.after(scope, selection, cursor, limit)
        return GuardrailTrialPage(
            about, *_page(reached, lambda *one: _tried(guardrail, self._read(scope, *one)))
        )

    def runs(self, scope: Scope, selection: Selection, cursor: str | None, limit: int) -> RunsToTry:
        """For a caller that runs a function of its own on them."""
        reached = self._runs.after(scope, selection, cursor, limit)
        return RunsToTry(*_page(reached, lambda *one: self._read(scope, *one)))

    def _read(self, scope: Scope, run: PastRun, task: Task) -> RunToTry:
        """One odd run must neither end a trial nor go missing from its counts."""
        try:
            (trajectory,) = self._trajectories.of_tasks(scope, {run.trace_id: task}).values()
            return RunToTry(run, trajectory, stated_in(task))
        except StoreUnavailableError:
            raise
        except Exception:
            logger.exception("Trace %s could not be read for a guardrail's trial", run.trace_id)
            return RunToTry(run, None)


def _tried(guardrail: Guardrail, read: RunToTry) -> TriedRun:
    return TriedRun(read.run, tried_on(read.trajectory, guardrail, read.stated, SECONDS_A_RUN))


def _page(reached: Iterator[Reached], work: Callable[[PastRun, Task], Item]) -> tuple[list[Item], str | None]:
    """It ends early when its time is up, so that other trials get their turn."""
    items, cursor, deadline = [], None, time.monotonic() + SECONDS_A_PAGE
    for one in reached:
        if one.found:
            items.append(work(*one.found))
        cursor = one.next_cursor
        if time.monotonic() > deadline:
            break
    return items, cursor
