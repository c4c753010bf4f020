"""Cases out of runs that a person has reviewed."""

from collections.abc import Iterator, Sequence

from butfor.datasets.case import Case
from butfor.evaluators.trajectory import Trajectory
from butfor.server.evaluation.datasets.model import CaseDraft, CaseEvidence, CaseReference, DatasetCase
from butfor.server.evaluation.datasets.rows import unsaved
from butfor.server.evaluation.datasets.store import DatasetStore
from butfor.server.evaluation.feedback.service import Feedback
from butfor.server.evaluation.judges.whole_run import task_of
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.model.feedback import FeedbackItem
from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.model.task import Review
from butfor.server.model.time import nanoseconds
from butfor.server.parts import Parts
from butfor.server.store.subjects import folded
from butfor.server.store.tables.privacy import expired_sources

MAX_RUNS = 500

_READ_AT_ONCE = 50
_EVIDENCE: dict[int, CaseEvidence] = {Expiry.NOTHING: "stored", Expiry.CONTENT: "content_expired"}


class FromRuns:
    def __init__(self, parts: Parts, trajectories: Trajectories, feedback: Feedback) -> None:
        self._parts = parts
        self._trajectories = trajectories
        self._feedback = feedback

    def reviewed(self, scope: Scope, trace_ids: Sequence[str]) -> Iterator[Case]:
        for start in range(0, len(trace_ids), _READ_AT_ONCE):
            some = trace_ids[start : start + _READ_AT_ONCE]
            tasks = self._parts.tasks.of_traces(scope, some)
            for trace_id in some:
                if trace_id not in tasks:
                    raise NotFoundError(f"No trace has the id {trace_id}.")
                if not (review := tasks[trace_id].review):
                    raise BadQuestionError(
                        f"Nobody has reviewed the run {trace_id}, and only a reviewed run can become a case. "
                        f"Mark it good or bad on its page, or with `butfor review {trace_id} good`."
                    )
                yield self._case(scope, trace_id, review, is_draft=False)

    def of_incident(self, scope: Scope, trace_id: str, *, is_draft: bool = False) -> Case:
        """As it will be once the run is marked bad."""
        case = self._case(scope, trace_id, "bad", is_draft)
        if cause := self._parts.explanations.explain(scope, trace_id, []).root_cause:
            case.id = f"{cause.code.replace('_', '-')}-{case.id[-8:]}"
            case.metadata |= {"cause": cause.headline} if cause.headline else {}
        return case

    def draft(self, scope: Scope, trace_id: str) -> CaseDraft:
        case = self.of_incident(scope, trace_id, is_draft=True)
        return CaseDraft(unsaved(case), list(_warnings(case)))

    def made(self, scope: Scope, trace_id: str, limit: int) -> list[CaseReference]:
        trace_ids = task_of(self._parts, scope, trace_id).own_trace_ids | {trace_id}
        stores = self._parts.stores
        return DatasetStore(stores.records, stores.subjects).made_from(scope, trace_ids, limit)

    def mark_bad(self, scope: Scope, trace_id: str) -> None:
        preferences = self._parts.stores.preferences
        if preferences.reviews(scope, [trace_id]).get(trace_id) != "bad":
            preferences.set_review(scope, trace_id, "bad")
            self._parts.verdict_index.review_changed(scope, trace_id)

    def reviews(self, scope: Scope, cases: Sequence[Case]) -> Iterator[str | None]:
        """As they are now: a run that was good when its case was made may have been found bad since."""
        traces = list(map(_traces_of, cases))
        now = self._parts.stores.preferences.reviews(scope, set().union(*traces))
        for case, own in zip(cases, traces, strict=True):
            marks = {now.get(trace_id) for trace_id in own}
            yield "bad" if "bad" in marks else "good" if "good" in marks else case.metadata.get("review")

    def note_evidence(self, scope: Scope, cases: Sequence[DatasetCase]) -> None:
        if not (sources := sorted({case.source_trace_id for case in cases if case.source_trace_id})):
            return
        self._parts.run_index.catch_up(scope)
        runs = self._parts.stores.runs.get(scope, sources)
        for case in cases:
            if case.source_trace_id:
                run = runs.get(case.source_trace_id)
                case.evidence = _EVIDENCE.get(run.expired, "expired") if run else "expired"

    def _case(self, scope: Scope, trace_id: str, review: Review, is_draft: bool) -> Case:
        recording = self._trajectories.of_trace(scope, trace_id)
        if recording.input is None and "input" in recording.unrecorded and not _has_content(recording):
            raise BadQuestionError(
                f"The run {trace_id} has no content to make a case of: it was not captured, or has expired."
            )
        source = recording.trace_id or trace_id
        about = {"review": review, "agent": recording.agent, "release": recording.release}
        metadata = {name: value for name, value in about.items() if value}
        case = Case(f"run-{source[-16:]}", recording.input, None, [], recording, metadata, source)
        task = self._parts.tasks.of_traces(scope, [trace_id]).get(trace_id)
        if correction := task and self._feedback.correction_of(scope, task.own_trace_ids):
            case.expected = correction.text
            if not is_draft:
                self._note_author(scope, source, correction)
        if review == "bad":
            case.criteria = self._trajectories.criteria(scope, trace_id)
        elif case.expected is None and "output" not in recording.unrecorded:
            case.expected = recording.output
        return case

    def _note_author(self, scope: Scope, source: str, correction: FeedbackItem) -> None:
        """So that erasing someone who corrected another's run finds the case that quotes them."""
        stores = self._parts.stores
        run = stores.runs.get(scope, [correction.trace_id]).get(correction.trace_id)
        if run and correction.user_id and folded(correction.user_id) != folded(run.user_id):
            subject, tenant = (
                stores.subjects.mark(scope, one) for one in (folded(correction.user_id), run.tenant)
            )
            whose = {"subject": subject, "tenant": tenant, "source": source}
            stores.records.put(
                scope, expired_sources, whose | {"received_ns": nanoseconds(correction.given_at)}
            )


def _traces_of(case: Case) -> set[str]:
    steps = case.recording.steps if case.recording else []
    return {case.source_trace_id or "", *(step.trace_id for step in steps)} - {""}


def _has_content(recording: Trajectory) -> bool:
    return any(step.input is not None or step.output is not None for step in recording.steps)


def _warnings(case: Case) -> Iterator[str]:
    if not case.criteria and case.expected is None:
        yield "The explanation gives nothing to hold a fix to. Add a criterion or an expected answer."
    if not (recording := case.recording):
        return
    if "input" in recording.unrecorded:
        yield "The run's input was not recorded in full. Complete it before you rely on the case."
    answering = ("tool", "retrieval", "memory")
    lacking = {
        s.name for s in recording.steps if s.kind in answering and "output" in s.unrecorded and not s.writes
    }
    if lacking:
        yield f"The recording lacks whole answers from {', '.join(sorted(lacking))}, so a run may stop there."
