"""Second opinions. They are stored beside a run, and nothing that explains a run reads them."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Row

from butfor.evaluators.trajectory import Trajectory
from butfor.server.evaluation.judges import diagnosis, dossier
from butfor.server.evaluation.judges.diagnosis import Concurrence
from butfor.server.evaluation.judges.spec import DEFAULT_MAX_CHARACTERS
from butfor.server.evaluation.judges.whole_run import require_not_erased, task_of
from butfor.server.evaluation.masking import masked_text
from butfor.server.evaluation.scores.rows import own_trace_ids, sole_tenant
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError
from butfor.server.model.explanation import Category, Finding
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.time import moment
from butfor.server.parts import Parts
from butfor.server.providers.service import Providers
from butfor.server.store.journal import add_entry
from butfor.server.store.tables.judges import second_opinions


@dataclass(slots=True)
class CitedStep:
    span: SpanRef
    name: str


@dataclass(slots=True)
class SecondOpinion:
    """What a model thinks of a run. It is no evidence."""

    id: str
    trace_id: str
    provider: str
    model: str
    category: Category | None  # this and the next are None where the model finds no fault
    origin: CitedStep | None
    cited: list[CitedStep]
    reasoning: str
    agreement: Concurrence  # with the explanation as it is now
    cut: str | None  # how much of the run the model was not shown
    cost: float | None
    actor: str
    created_at: datetime


class SecondOpinions:
    def __init__(self, parts: Parts, trajectories: Trajectories, providers: Providers) -> None:
        self._parts = parts
        self._trajectories = trajectories
        self._providers = providers

    def of_run(self, scope: Scope, trace_id: str, baseline_ids: Sequence[str] = ()) -> list[SecondOpinion]:
        """Newest first."""
        wanted: list[Any] = [
            second_opinions.c.trace_id.in_(own_trace_ids(task_of(self._parts, scope, trace_id)))
        ]
        if scope.tenant:
            wanted.append(second_opinions.c.tenant == self._parts.stores.subjects.mark(scope, scope.tenant))
        if not (rows := self._parts.stores.records.rows(scope, second_opinions, *wanted)):
            return []
        run = self._trajectories.of_trace(scope, trace_id)
        root_cause = self._parts.explanations.explain(scope, trace_id, baseline_ids).root_cause
        return [_shown(row, run, root_cause) for row in sorted(rows, key=lambda row: -row.created_ns)]

    def ask(self, scope: Scope, trace_id: str, provider: str | None, model: str | None) -> SecondOpinion:
        """Raises ProviderError, also for an answer that cites no span of the run."""
        task, run = task_of(self._parts, scope, trace_id), self._trajectories.of_trace(scope, trace_id)
        provider, model = self._providers.choose(provider, model)
        if not (shown := dossier.of_run(run, DEFAULT_MAX_CHARACTERS)).spans:
            raise BadQuestionError("The run has no steps of an agent that a model could cite.")
        completion = self._providers.complete(
            scope, provider, model, diagnosis.question(shown), "second_opinion"
        )
        found = diagnosis.diagnosis_in(completion, shown, run)
        trace_ids, opinion_id = own_trace_ids(task), secrets.token_hex(8)
        row = asdict(found) | {
            "project": scope.project,
            "id": opinion_id,
            "trace_id": trace_ids[0],
            "tenant": self._parts.stores.subjects.mark(scope, sole_tenant(task.traces)),
            "provider": provider,
            "model": completion.model,
            "reasoning": masked_text(self._parts.capture, scope, found.reasoning),
            "cut": shown.cut,
            "cost": completion.cost,
            "actor": scope.actor,
            "created_ns": time.time_ns(),
        }
        with self._parts.stores.records.writing() as connection:
            require_not_erased(connection, scope, trace_ids)
            connection.execute(second_opinions.insert().values(row))
            facts = {"id": opinion_id, "provider": provider, "model": model, "category": found.category}
            add_entry(connection, scope, "evaluation", "add_second_opinion", trace_ids[0], facts)
        return next(one for one in self.of_run(scope, trace_id) if one.id == opinion_id)


def _shown(row: Row[Any], run: Trajectory, root_cause: Finding | None) -> SecondOpinion:
    def named(span: dict[str, str]) -> CitedStep:
        step = run.step_of(span["span_id"])
        return CitedStep(SpanRef(**span), (step and step.name) or span["span_id"])

    origin = named(row.span) if row.span else None
    return SecondOpinion(
        id=row.id,
        trace_id=row.trace_id,
        provider=row.provider,
        model=row.model,
        category=row.category,
        origin=origin,
        cited=list(map(named, row.cited)),
        reasoning=row.reasoning,
        agreement=diagnosis.concurrence(row.category, origin.span if origin else None, root_cause, run),
        cut=row.cut,
        cost=row.cost,
        actor=row.actor,
        created_at=moment(row.created_ns),
    )
