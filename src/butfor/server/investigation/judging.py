"""Explains tasks that are read together, and gives their rows for the table `verdicts`."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from butfor.server.analysis.baselines import Baselines
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.guarding.tally import Tally, own_actions, tally
from butfor.server.analysis.outcome import Outcome, outcome_of
from butfor.server.analysis.tool_signs import tool_signs
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.readable import readable
from butfor.server.investigation.summaries import expiry_of
from butfor.server.investigation.surroundings import Surroundings
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.verdict_rows import verdict_rows
from butfor.server.investigation.vicinity import Vicinity
from butfor.server.model.sampling import Reason
from butfor.server.model.scope import Scope
from butfor.server.model.task import Task
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.stores import Stores
from butfor.server.store.verdicts import VerdictRow

logger = logging.getLogger(__name__)

MANY_TASKS = 100  # so many come together only under heavy traffic, or from a backlog

_FEW_TASKS = 4


def _examined(
    task: Task, effects: ToolEffects, lent: Collection[str]
) -> tuple[dict[str, Tally] | None, dict[Reason, str]]:
    try:
        return tally(task, effects, lent), tool_signs(task, effects)
    except Exception:  # its runs then show as not analysed
        logger.exception("The writes and guardrails of trace %s could not be counted", task.trace_id)
        return None, {}


class Judging:
    def __init__(
        self, stores: Stores, tasks: Tasks, explanations: Explanations, project: Scope, trace_ids: list[str]
    ) -> None:
        self._stores, self._reader, self._explanations, self._project = stores, tasks, explanations, project
        keeps = len(trace_ids) < MANY_TASKS  # more would push the good runs out of the cache
        read = partial(tasks.of_traces, project, keep=keeps)
        found = readable(read, trace_ids)
        served = {trace_id for task in found.values() for trace_id in task.lends_to} - found.keys()
        found |= readable(read, served)
        self.tasks = {task.trace_id: task for task in found.values()}
        self._vicinity = None if keeps else Vicinity(found)
        self.rows: list[VerdictRow] = []
        self.most_baselines: dict[str, int] = defaultdict(int)  # by workflow

    def pieces(self) -> Iterator[None]:
        tasks, alike = self.tasks.values(), defaultdict[tuple[str, str], list[Task]](list)
        for task in sorted(tasks, key=lambda task: task.traces[0].start_ns):
            alike[task.traces[0].workflow, task.traces[0].release].append(task)
        around = Surroundings(self._stores, self._reader, self._project, tasks)
        lent = {action for task in tasks if task.borrowed_from for action in own_actions(task)}
        for (workflow, _), group in alike.items():
            yield
            shared = self._shared_baselines(group)
            for task in map(replace, group):  # as another's good run it must lack what is looked up for it
                if outcome := self._outcome(task, shared, around):
                    self.most_baselines[workflow] = max(self.most_baselines[workflow], outcome.baselines)
                    if outcome.root_cause or not self._had_expired_cause(task):
                        self.rows += verdict_rows(task, outcome, *_examined(task, around.effects, lent))
                yield

    def _had_expired_cause(self, task: Task) -> bool:
        """A cause stands although the spans that showed it have expired, until a person says otherwise."""
        if task.review == "good" or not any(map(expiry_of, task.traces)):
            return False
        earlier = self._stores.verdicts.get(self._project, [task.trace_id])
        return any(row.incident_id for row in earlier.values())

    def _shared_baselines(self, group: list[Task]) -> Baselines | None:
        if len(group) <= _FEW_TASKS:
            return None
        explanations, middle = self._explanations, group[len(group) // 2]
        try:
            if len(group) >= MANY_TASKS:
                return explanations.lasting_baselines(self._project, middle, self._vicinity)
            return explanations.baselines(self._project, middle, vicinity=self._vicinity)
        except StoreUnavailableError:
            raise
        except Exception:  # each task then chooses its own
            logger.exception("Good runs could not be chosen for %s tasks together", len(group))
            return None

    def _outcome(self, task: Task, shared: Baselines | None, around: Surroundings) -> Outcome | None:
        """Choosing baselines is most of the work, so tasks share them until one shows a cause.

        That one is explained as its page would explain it, so that the two agree.
        """
        try:
            around.complete(task)
            if shared and not (outcome := outcome_of(task, shared, around.effects)).root_cause:
                return outcome
            own = self._explanations.baselines(self._project, task, vicinity=self._vicinity)
            return outcome_of(task, own, around.effects)
        except StoreUnavailableError:
            raise
        except Exception:  # one odd task must not hold up the others for good
            logger.exception("Trace %s could not be explained", task.trace_id)
            return None
