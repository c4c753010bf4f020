"""Reads each model call once, after it is stored, for signs of injection and leaks. It raises no incident."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from butfor.server import dialects
from butfor.server.investigation.catching_up import catch_up
from butfor.server.investigation.errors import BadQuestionError, NotFoundError
from butfor.server.investigation.readable import readable
from butfor.server.investigation.readings import Reading
from butfor.server.investigation.step_sizes import StepSizes, size_of
from butfor.server.model.prompt_calls import prompts_of
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, SpanRef
from butfor.server.model.time import SECOND, moment
from butfor.server.parts import Parts
from butfor.server.prompts import signs
from butfor.server.prompts.clean_calls import CleanCalls
from butfor.server.prompts.hits import (
    HitCounts,
    HitExcerpt,
    HitQuestion,
    Hits,
    PromptHit,
    VersionHits,
    add_hits,
)
from butfor.server.prompts.service import Prompts
from butfor.server.prompts.signs import Found, Passage, Sign
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.model_calls import ModelCalls
from butfor.server.store.peers import Lock
from butfor.server.store.tables.core import fit_in_a_key
from butfor.server.store.tables.prompt_monitor import prompt_monitors
from butfor.server.store.upserts import insert
from butfor.templates import Template

logger = logging.getLogger(__name__)

MAX_HITS_A_CALL = 20

_STEP_CALLS = 500
_MOST_STEP_CALLS = 2_000
_MAX_ROWS_FOR_A_READER = 5_000
_PLACES = {
    "system": "The system message",
    "user": "A user's message",
    "tool_result": "A tool's result",
    "history": "An earlier answer",
    "output": "The answer",
}


@dataclass(frozen=True, slots=True)
class _Progress:
    enabled: bool = True
    through_ns: int = 0
    spans_read: int = 0
    spans_without_content: int = 0


@dataclass(slots=True)
class PromptMonitoring:
    """The counts of spans are of the whole project and all time, and null for a tenant's key."""

    enabled: bool
    hits: HitCounts
    versions: list[VersionHits]
    lag_seconds: float  # above 0 while stored spans have not been read
    spans_read: int | None
    spans_without_content: int | None  # among those; nothing could be found in them


class PromptMonitor:
    def __init__(self, parts: Parts, prompts: Prompts) -> None:
        self._stores, self._traces, self._prompts = parts.stores, parts.traces, prompts
        self._calls, self._hits = ModelCalls(parts.stores.engine), Hits(parts.stores)
        self._verdicts, self._clean = parts.verdict_index, CleanCalls()
        self._steps = StepSizes(_STEP_CALLS, _MOST_STEP_CALLS)
        if self._stores.peers.is_alone:  # else another worker may be the monitor
            self._verdicts.takers.append(self._take)

    def work(self, project: Scope) -> Iterator[None]:
        horizon_ns = self._clean.horizon(project, self._verdicts.explained_through(project))
        through_ns = int(min(self._stores.writer.committed_through(project), horizon_ns))
        while self._step(project, through_ns):
            yield
        self._clean.let_go(project, through_ns)

    def _take(self, project: Scope, reading: Reading) -> Iterator[None]:
        if (monitored_ns := self.read_through(project)) is not None:
            self._steps.note(project, *size_of(reading.tasks))
            yield from self._clean.take(project, reading, monitored_ns)

    def read_through(self, project: Scope) -> int | None:
        """A time of arrival. None while it is switched off."""
        progress = self._progress(project)
        return progress.through_ns if progress.enabled else None

    def switch(self, scope: Scope, enabled: bool) -> None:
        """Switched on again, it goes on where it was."""
        with self._turn(scope):
            self._stores.records.put(
                scope, prompt_monitors, asdict(replace(self._progress(scope), enabled=enabled))
            )

    def summary(self, scope: Scope, question: HitQuestion) -> PromptMonitoring:
        lag_seconds = self._catch_up(scope, question)
        progress = self._progress(scope)
        read = (None, None) if scope.tenant else (progress.spans_read, progress.spans_without_content)
        counts, versions = self._hits.counts(scope, question), self._hits.by_version(scope, question)
        return PromptMonitoring(progress.enabled, counts, versions, lag_seconds, *read)

    def hits(
        self, scope: Scope, question: HitQuestion, sign: Sign | None, cursor: str | None, limit: int
    ) -> Page[PromptHit]:
        """Excerpts are read from the spans, so they show only what is stored there now."""
        self._catch_up(scope, question)
        stored = self._hits.page(scope, question, sign, cursor, limit)
        refs = [SpanRef(row.trace_id, row.span_id) for row in stored.rows]
        passages = self._passages(scope, self._calls.among(scope, set(refs)).values())
        hits = []
        for row, ref in zip(stored.rows, refs, strict=True):
            text = "".join(one.text for one in passages.get(ref, [])[row.passage : row.passage + 1])
            excerpt = HitExcerpt(*signs.around(text, row.from_character, row.to_character)) if text else None
            summary = f"{_PLACES[row.place]} {signs.SIGN_MEANINGS[row.rule]}."
            what = row.sign, row.rule, row.place, summary
            prompts = stored.prompts[row.mark] | ({row.prompt: row.version} if row.prompt else {})
            hits.append(PromptHit(*what, row.trace_id, row.span_id, moment(row.start_ns), prompts, excerpt))
        return Page(hits, stored.next_cursor)

    def _turn(self, scope: Scope) -> Lock:
        return self._stores.peers.lock(f"read for the prompt monitor {scope.project}")

    def _progress(self, scope: Scope) -> _Progress:
        found = self._stores.records.rows(scope, prompt_monitors)
        return _Progress(*found[0][1:]) if found else _Progress()

    def _catch_up(self, scope: Scope, question: HitQuestion) -> float:
        """Unless that would take long. Gives the lag in seconds."""
        if question.version and not question.prompt:
            raise BadQuestionError("Name the prompt whose version that is.")
        project = Scope(scope.project, "admin")
        through_ns, progress = self._stores.writer.committed_through(project), self._progress(project)
        if progress.through_ns >= through_ns:
            return 0
        backlog = self._stores.spans.backlog(project, progress.through_ns)
        if progress.enabled and backlog.rows <= _MAX_ROWS_FOR_A_READER:
            with suppress(StoreUnavailableError):  # a full disk must not stop reading
                step = partial(self._step, project, through_ns)
                if catch_up(self._stores, project, backlog.rows, self._turn(project), step):
                    return 0
        return max((time.time_ns() - backlog.oldest_ns) / SECOND, 0.001) if backlog.rows else 0

    def _step(self, project: Scope, through_ns: int) -> bool:
        with self._turn(project):
            before = self._progress(project)
            if not before.enabled or before.through_ns >= through_ns:
                return False
            self._stores.writer.require_room()
            arrived = self._calls.arrived(project, before.through_ns, through_ns, self._steps.rows(project))
            doubtful = self._clean.doubtful(project, arrived.spans, arrived.through_ns)
            spans = [*doubtful, *arrived.added_to]
            passages = self._passages(project, spans)
            self._steps.note(
                project, len(spans), sum(len(one.text) for its in passages.values() for one in its)
            )
            rows = list(self._rows(project, spans, passages))
            empty = sum(not passages.get(span.ref) for span in doubtful)
            read = before.spans_read + len(arrived.spans), before.spans_without_content + empty
            after = asdict(_Progress(True, arrived.through_ns, *read))
            saving = insert(prompt_monitors).values(project=project.project, **after)
            with self._stores.records.writing() as connection:
                add_hits(connection, rows)
                connection.execute(saving.on_conflict_do_update(prompt_monitors.primary_key, set_=after))
            # An erasure that took the spans meanwhile may have tidied up before these rows were there.
            refs = {SpanRef(row["trace_id"], row["span_id"]) for row in rows}
            gone = refs - self._calls.among(project, refs).keys()
            self._hits.remove(project, {ref.trace_id for ref in gone})
            return True

    def _passages(self, scope: Scope, spans: Collection[Span]) -> dict[SpanRef, list[Passage]]:
        trace_ids, span_ids = {span.trace_id for span in spans}, {span.span_id for span in spans}
        raws = readable(partial(self._stores.spans.raw_spans, scope, span_ids=span_ids), trace_ids)
        passages = {}
        for span in spans:
            try:
                if raw := raws.get(span.ref):
                    passages[span.ref] = signs.passages_of(dialects.read_content(raw, span))
            except Exception:  # one odd span must not hold up the others for good
                logger.exception("The prompt monitor could not read span %s", span.span_id)
        return passages

    def _rows(
        self, project: Scope, spans: list[Span], passages: dict[SpanRef, list[Passage]]
    ) -> Iterator[dict[str, Any]]:
        suspected = [
            (span, found) for span in spans if (found := [*signs.suspects(passages.get(span.ref, []))])
        ]
        carried = readable(partial(self._carried, project), {span.trace_id for span, _ in suspected})
        templates = self._templates(project, {one for prompts in carried.values() for one in prompts.items()})
        for span, found in suspected:
            versions, texts = carried.get(span.ref, {}).items(), passages[span.ref]
            own = [templates[one] for one in versions if one in templates]
            for one in signs.confirmed(texts, found, own)[-MAX_HITS_A_CALL:]:
                row = self._row(project, span, texts[one.passage], one)
                yield from (
                    row | {"prompt": name, "version": version}
                    for name, version in [("", ""), *versions]
                    if fit_in_a_key(name, version)
                )

    def _row(self, project: Scope, span: Span, passage: Passage, found: Found) -> dict[str, Any]:
        mark = self._stores.subjects.mark
        wording = signs.letters("".join(signs.around(passage.text, found.start, found.end)))
        return {
            "project": project.project,
            "trace_id": span.trace_id,
            "mark": mark(project, "\n".join((span.trace_id, span.tenant, found.sign, wording))),
            "span_id": span.span_id,
            "tenant": mark(project, span.tenant),
            "start_ns": span.start_ns,
            "sign": found.sign,
            "rule": found.rule,
            "place": passage.place,
            "passage": found.passage,
            "from_character": found.start,
            "to_character": found.end,
        }

    def _carried(self, project: Scope, trace_ids: Collection[str]) -> dict[SpanRef, dict[str, str]]:
        """Of two records of one call, one may have the messages and the other the version."""
        carried = {}
        for trace in self._traces.assembled(project, self._stores.spans.traces(project, trace_ids)).values():
            spans = {node.span.ref: node.span for node in trace.nodes}
            for node in trace.nodes:
                if node.span.artifacts or node.duplicate_of:
                    kept = spans.get(node.duplicate_of or node.span.ref, node.span)
                    carried[node.span.ref] = prompts_of(kept) | prompts_of(node.span)
        return carried

    def _templates(self, project: Scope, versions: set[tuple[str, str]]) -> dict[tuple[str, str], Template]:
        held = {}
        for name, version in versions:
            if version.isascii() and version.isdecimal() and len(version) < 10:
                with suppress(NotFoundError, BadQuestionError):
                    held[name, version] = self._prompts.template(project, name, int(version))
        return held
