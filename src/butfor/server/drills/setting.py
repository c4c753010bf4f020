"""Sets drills: on an incident that is made up for the purpose, or on a run that a person marked bad."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from random import Random
from typing import Any

from butfor.redaction import redact_value
from butfor.server.drills.drafts import draft
from butfor.server.drills.generator.incident import MadeUpIncident, choose_fault, make_up
from butfor.server.ingest.observations import record_observations
from butfor.server.ingest.preparation import Preparer
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.model.drill import AnswerKey, DrillDraft
from butfor.server.model.explanation import Category, EvidenceGap
from butfor.server.model.scope import Scope
from butfor.server.store.drills import DrillRow
from butfor.server.store.stores import Stores

_MOST_RUNS_TRIED = 20


class DrillSetter:
    def __init__(
        self, stores: Stores, preparer: Preparer, tasks: Tasks, explanations: Explanations, runs: RunIndex
    ) -> None:
        self._stores = stores
        self._preparer = preparer
        self._tasks = tasks
        self._explanations = explanations
        self._runs = runs

    def generated(self, scope: Scope, category: Category | None, target_seconds: int) -> DrillRow:
        random = Random()
        return self.made_up(
            scope, make_up(random, choose_fault(random, category), time.time_ns()), target_seconds
        )

    def made_up(self, scope: Scope, incident: MadeUpIncident, target_seconds: int) -> DrillRow:
        """The runs go into a project of their own, which only this drill leads to."""
        stores, drill_id = self._stores, secrets.token_hex(6)
        sandbox = Scope(f"drill-{drill_id}", "admin")
        stores.writer.require_room()
        stores.drills.add_sandbox(scope, sandbox.project)
        stores.writer.write(sandbox, self._preparer.span_rows(sandbox, incident.spans)).result()
        record_observations(stores.writer, self._preparer, sandbox, incident.observations)
        stores.preferences.set_review(sandbox, incident.trace_id, "bad")  # as the complaint would have it
        self._runs.catch_up(sandbox)
        # Background jobs pass over sandboxes, and nothing more will arrive in this one.
        VerdictIndex(stores, self._tasks, self._explanations, self._runs, 0).explain_all(sandbox)
        gaps = self._explanations.explain(sandbox, incident.trace_id, []).evidence_gaps
        case = (sandbox.project, incident.trace_id, incident.symptom, incident.key, gaps)
        return self._added(scope, DrillRow(drill_id, time.time_ns(), *case, target_seconds))

    def draft(self, scope: Scope, trace_id: str) -> DrillDraft:
        return self._read(scope, trace_id)[0]

    def reviewed(
        self, scope: Scope, trace_id: str | None, corrections: Mapping[str, Any], target_seconds: int
    ) -> DrillRow:
        """With no trace named, on any bad run whose explanation has a cause."""
        trace_id = trace_id or self._any_bad_run(scope)
        drafted, gaps = self._read(scope, trace_id)
        if set(corrections.get("components", drafted.components)).isdisjoint(drafted.components):
            drafted.cause = ""
        final = replace(drafted, **redact_value(dict(corrections)))
        if not final.components:
            raise BadQuestionError("The explanation names no cause for this run. Say which component it was.")
        key = AnswerKey(final.components, final.authority, final.final_state, final.cause)
        case = (None, trace_id, final.symptom, key, gaps)
        return self._added(scope, DrillRow(secrets.token_hex(6), time.time_ns(), *case, target_seconds))

    def _added(self, scope: Scope, row: DrillRow) -> DrillRow:
        self._stores.drills.add(scope, row)
        return row

    def _read(self, scope: Scope, trace_id: str) -> tuple[DrillDraft, list[EvidenceGap]]:
        if not (task := self._tasks.of_traces(scope, [trace_id]).get(trace_id)):
            raise NotFoundError(f"No trace has the id {trace_id}.")
        if task.review != "bad":
            raise BadQuestionError("A drill needs a run that a person has marked bad. Mark this one first.")
        self._runs.catch_up(scope)
        explanation = self._explanations.explain_task(scope, task)
        return draft(task, explanation), explanation.evidence_gaps

    def _any_bad_run(self, scope: Scope) -> str:
        """Those that no drill has used come first."""
        used = {row.trace_id for row in self._stores.drills.newest(scope, None, None)}
        bad = self._stores.preferences.reviewed_as(scope, "bad")
        Random().shuffle(bad)
        for trace_id in sorted(bad, key=used.__contains__)[:_MOST_RUNS_TRIED]:
            try:
                if self.draft(scope, trace_id).components:
                    return trace_id
            except NotFoundError:  # another tenant's
                continue
        raise BadQuestionError(
            "No run was found that is marked bad and has a cause. Mark one, or take a generated drill."
        )
