"""Runs a prompt over a dataset, as an experiment for each model."""

import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from weakref import WeakValueDictionary

from butfor.datasets.case import Case
from butfor.experiments.results import ExperimentSetup
from butfor.server.access.errors import RateLimitedError
from butfor.server.analysis.wording import counted
from butfor.server.evaluation.datasets.service import require_whole_project
from butfor.server.evaluation.experiments.service import ExperimentSummary
from butfor.server.evaluation.service import Evaluation
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.playground.answers import PURPOSE
from butfor.server.playground.cases import Filler, ServerScoring
from butfor.server.playground.lanes import Lane
from butfor.server.playground.minder import Minder
from butfor.server.playground.model import Batch, BatchPart, BatchPreview
from butfor.server.playground.parts import UNDER_WAY, BatchParts, PartRow
from butfor.templates import TemplateError

MAX_CASES = 10_000
MAX_MODELS = 8
MAX_RUNNING = 4  # in a project

_MOST_AT_ONCE = 8  # of one model's cases


@dataclass(frozen=True, slots=True)
class BatchOrder:
    name: str
    filler: Filler
    models: Sequence[tuple[str, str]]  # each with its provider before it
    dataset: str
    dataset_version: int | None
    limit: int | None
    evaluators: Sequence[str]


class Batches:
    def __init__(self, parts: Parts, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self._providers = evaluation.judges.providers
        self._peers, self._is_closing = parts.stores.peers, parts.is_closing
        self._store = BatchParts(parts.stores.records)
        self._here: WeakValueDictionary[str, Minder] = WeakValueDictionary()  # while their threads run
        self._lock = threading.Lock()

    def preview(self, scope: Scope, order: BatchOrder) -> BatchPreview:
        return self._preview(scope, order, self._scoring(scope, order))

    def start(self, scope: Scope, order: BatchOrder) -> Batch:
        scoring, batch_id = self._scoring(scope, order), secrets.token_hex(8)
        if (plan := self._preview(scope, order, scoring)).problem:
            raise BadQuestionError(plan.problem)
        with self._peers.lock(f"start a batch {scope.project}"):
            if len(running := self._store.running(scope)) >= MAX_RUNNING:
                raise RateLimitedError(f"The project has {MAX_RUNNING} batches running. Wait for one.", 60)
            lanes = [self._lane(scope, order, plan, scoring, *chosen) for chosen in order.models]
            origin = self._peers.id, time.time_ns()
            parts = [
                PartRow(batch_id, position, lane.provider, lane.model, lane.experiment_id, *origin)
                for position, lane in enumerate(lanes)
            ]
            self._store.add(scope, parts, running)
        minder = Minder(self._store, scope, list(zip(parts, lanes, strict=True)), self._is_closing)
        with self._lock:
            self._here[batch_id] = minder
            for lane in lanes:
                lane.start(min(self._providers.concurrency(lane.provider), _MOST_AT_ONCE, plan.cases))
            minder.thread.start()
        return self.get(scope, batch_id)

    def get(self, scope: Scope, batch_id: str) -> Batch:
        rows = self._parts(scope, batch_id)  # read first, so that a finished batch shows all its results
        parts = [
            BatchPart(
                row.provider, row.model, self._experiment(scope, row.experiment_id), row.problem or None
            )
            for row in rows
        ]
        states = {row.state for row in rows}
        if states.intersection(UNDER_WAY):
            return Batch(batch_id, "running", parts)
        return Batch(batch_id, "stopped" if "stopped" in states else "finished", parts)

    def stop(self, scope: Scope, batch_id: str) -> None:
        self._parts(scope, batch_id)
        if minder := self._here.get(batch_id):
            minder.stop()
        else:
            self._store.ask_to_stop(scope, batch_id)

    def stop_all(self) -> None:
        for minder in self._minders():
            minder.stop()

    def join_all(self) -> None:
        for minder in self._minders():
            minder.thread.join()

    def _minders(self) -> list[Minder]:
        with self._lock:
            return list(self._here.values())

    def _parts(self, scope: Scope, batch_id: str) -> list[PartRow]:
        require_whole_project(scope)
        if not (parts := self._store.of(scope, batch_id)):
            raise NotFoundError(
                f"There is no batch {batch_id}. A restart of the server ends one, and keeps its experiments."
            )
        return parts

    def _experiment(self, scope: Scope, experiment_id: str) -> ExperimentSummary | None:
        try:
            return self._evaluation.experiments.get(scope, experiment_id)
        except NotFoundError:
            return None

    def _scoring(self, scope: Scope, order: BatchOrder) -> ServerScoring:
        scores = self._evaluation.scores
        named = (scores.evaluators.named(scope, reference) for reference in order.evaluators)
        return ServerScoring(scores, scope, list({one.reference: one for one in named}.values()))

    def _cases(self, scope: Scope, dataset: str, version: int, limit: int) -> Iterator[Case]:
        return islice(self._evaluation.datasets.cases(scope, dataset, version), limit)

    def _preview(self, scope: Scope, order: BatchOrder, scoring: ServerScoring) -> BatchPreview:
        dataset = self._evaluation.datasets.get(scope, order.dataset, order.dataset_version)
        cases = min(dataset.cases, order.limit or dataset.cases)
        plan = BatchPreview(dataset.version, cases, 0, 0, [], [], None)
        if not 0 < cases <= MAX_CASES:
            too_many = f"has {cases:,} cases, and a batch takes {MAX_CASES:,}. Give a limit."
            plan.problem = f"“{dataset.name}” {too_many if cases else 'has no cases.'}"
            return plan
        faults: dict[str, list[str]] = defaultdict(list)
        filled, counts = dict[str, None](), Counter[str]()
        for case in self._cases(scope, dataset.name, dataset.version, cases):
            try:
                order.filler.conversation(case)
            except TemplateError as error:
                faults[str(error)].append(case.id)
                continue
            filled |= dict.fromkeys(order.filler.values_of(case))
            counts.update(following=order.filler.input_follows(case), unscorable=not scoring.can_score(case))
            counts.update(of_agents=bool(case.criteria and case.recording and case.recording.calls))
            plan.calls += len(order.models)
            plan.judge_calls += len(order.models) * scoring.judge_calls(case)
        plan.from_cases = list(filled)
        plan.warnings = [
            f"{counted(len(ids), 'case')}, such as “{ids[0]}”, cannot be run. {fault}"
            for fault, ids in islice(faults.items(), 5)
        ]
        plan.problem = None if plan.calls else next(iter(plan.warnings), "The cases have been erased.")
        if following := counts["following"]:
            plan.warnings.append(
                f"The input of {counted(following, 'case')} fills no variable, and is sent last."
            )
        if unscorable := counts["unscorable"]:
            lack = "no expected answer and no criteria. Choose an evaluator"
            plan.warnings.append(f"{counted(unscorable, 'case')} cannot be scored, having {lack}.")
        if of_agents := counts["of_agents"]:
            plan.warnings.append(
                f"The criteria of {counted(of_agents, 'case')} are for a whole run with tools. "
                "Here the model answers once and no tool runs, so a right answer may fail them and one that "
                "does nothing may pass. To try the prompt on the whole agent, use `butfor gate --prompt`."
            )
        return plan

    def _lane(
        self,
        scope: Scope,
        order: BatchOrder,
        plan: BatchPreview,
        scoring: ServerScoring,
        provider: str,
        model: str,
    ) -> Lane:
        is_ambiguous = sum(other == model for _, other in order.models) > 1
        setup = ExperimentSetup(
            name=f"{order.name} on {model}{f' ({provider})' * is_ambiguous}",
            cases=plan.cases,
            entry=f"playground:{order.filler.template.digest[:12]}",
            dataset=order.dataset,
            dataset_version=plan.dataset_version,
        )
        experiments = self._evaluation.experiments
        made = experiments.create(scope, setup)
        return Lane(
            provider,
            model,
            made.id,
            enumerate(self._cases(scope, order.dataset, plan.dataset_version, plan.cases)),
            order.filler,
            scoring,
            ask=partial(self._providers.begin, scope, provider, model, purpose=PURPOSE),
            keep=lambda trial: experiments.add_trials(scope, made.id, [trial]),
        )
