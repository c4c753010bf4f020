"""One model's way through a dataset, into one experiment."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field

from butfor.datasets.case import Case
from butfor.experiments.results import Trial
from butfor.experiments.scoring import verdict_of
from butfor.server.investigation.errors import NotFoundError
from butfor.server.playground.answers import answer_of, complaint
from butfor.server.playground.cases import Filler, ServerScoring, trajectory_of
from butfor.server.providers.chat import Completion
from butfor.server.providers.conversation import Conversation
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.service import outcome
from butfor.server.store.errors import OWN_FAULT, StoreUnavailableError
from butfor.templates import TemplateError

logger = logging.getLogger(__name__)

MAX_FAILURES_IN_A_ROW = 5


@dataclass
class Lane:
    provider: str
    model: str
    experiment_id: str
    cases: Iterator[tuple[int, Case]]
    filler: Filler
    scoring: ServerScoring
    ask: Callable[[Conversation], Future[Completion]]
    keep: Callable[[Trial], object]
    problem: str | None = None
    was_cut_short: bool = False  # by `stop`, and not by a problem of its own
    _is_stopped: bool = False
    _failures: int = 0
    _threads: list[threading.Thread] = field(default_factory=list)
    _calls: set[Future[Completion]] = field(default_factory=set)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_running(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def start(self, at_once: int) -> None:
        for _ in range(at_once):
            self._threads.append(threading.Thread(target=self._work, name="run a batch", daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        self.was_cut_short = self.was_cut_short or self.is_running
        self._hang_up()

    def _hang_up(self) -> None:
        with self._lock:
            self._is_stopped = True
            for call in self._calls:
                call.cancel()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _work(self) -> None:
        try:
            while placed := self._next_case():
                if trial := self._trial(*placed):
                    self.keep(trial)
        except (NotFoundError, StoreUnavailableError) as error:  # such as an experiment that was deleted
            self.problem = f"{str(error).rstrip('.')}."
            self._hang_up()
        except Exception:
            logger.exception("A batch of the playground failed")
            self.problem = OWN_FAULT

    def _next_case(self) -> tuple[int, Case] | None:
        with self._lock:
            return None if self._is_stopped or self.problem else next(self.cases, None)

    def _trial(self, position: int, case: Case) -> Trial | None:
        """None where the case counts as not run."""
        trial = Trial(case.id, position, "unscored", case_digest=self.scoring.digest_of(case))
        trial.input, trial.expected, trial.source_trace_id = case.input, case.expected, case.source_trace_id
        try:
            sent = self.filler.conversation(case)
            answer = answer_of(self.provider, self._completion(sent))
        except TemplateError as error:
            trial.reason = str(error)
            return trial
        except ProviderError as error:
            trial.reason = complaint(self.provider, self.model, error)
            return trial if self._is_the_cases_failure(error, trial.reason) else None
        self._failures = 0
        run = trajectory_of(case, sent, self.model, answer)
        trial.output, trial.trajectory, trial.notes = run.output, run.to_json(), answer.notes
        trial.cost, trial.duration_ms = answer.cost, answer.duration_ms
        if self._is_stopped:  # a judge would spend more
            trial.reason = "The batch was stopped before this answer was scored."
        else:
            trial.criteria = self.scoring.score(case, run)
            trial.outcome, trial.reason = verdict_of(trial.criteria)
        return trial

    def _completion(self, sent: Conversation) -> Completion:
        with self._lock:
            call = self.ask(sent)
            self._calls.add(call)
            if self._is_stopped:
                call.cancel()
        try:
            return outcome(call)
        finally:
            with self._lock:
                self._calls.discard(call)

    def _is_the_cases_failure(self, error: ProviderError, told: str) -> bool:
        if error.cause in ("over_cap", "stopping"):
            self.problem = self.problem if self._is_stopped else told
            return False
        self._failures += 1
        if self._failures >= MAX_FAILURES_IN_A_ROW:
            self.problem = f"Stopped after {MAX_FAILURES_IN_A_ROW} failures in a row. {told}"
        return True
