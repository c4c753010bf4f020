"""Reads what an export holds, a little at a time. A bad question is refused before the first row."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import json

from butfor.server.access.errors import ForbiddenError
from butfor.server.exports import metrics, runs, spans
from butfor.server.exports.batches import Batches
from butfor.server.exports.table import Row, Table
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import Filter
from butfor.server.model.metrics import MAX_QUESTIONS, Question
from butfor.server.model.raw import RawLog, RawSpan
from butfor.server.model.scope import Scope
from butfor.server.model.signals import Signals
from butfor.server.model.span import SpanRef
from butfor.server.otlp.to_protobuf import as_json, logs_request, trace_request
from butfor.server.parts import Parts
from butfor.server.store.askers import stop_if_left
from butfor.server.store.batches import in_batches
from butfor.server.store.run_walk import Walked, walk
from butfor.server.store.runs import Position, RunRow
from butfor.server.store.sent_rows import SentRows
from butfor.server.store.spans import StoredTrace
from butfor.server.traffic.metrics import Metrics

_RUNS_A_QUERY = 2000
_RUNS_A_BATCH = 250
_FRESH_SECONDS = 2  # or a client that has paused would still get those who were erased meanwhile

_InFull = tuple[dict[str, StoredTrace], dict[SpanRef, RawSpan]]


class Exports:
    def __init__(self, parts: Parts, metrics: Metrics) -> None:
        self._parts, self._stores, self._metrics = parts, parts.stores, metrics

    def runs(self, scope: Scope, selection: Selection, all_traffic: bool) -> Table:
        return Table(runs.COLUMNS, self._run_batches(scope, self._chosen(scope, selection), all_traffic))

    def spans(self, scope: Scope, selection: Selection) -> Table:
        read = self._in_full(scope, self._matching(scope, selection))
        batches = (list(spans.span_rows(self._parts.traces, scope, *batch)) for batch in read)
        return Table(spans.COLUMNS, batches)

    def otlp(self, scope: Scope, selection: Selection) -> Iterator[bytes]:
        """Requests in OTLP/JSON, one a line."""
        if not (scope.may("content") and scope.may("evidence")):
            raise ForbiddenError("OTLP holds spans whole, so it takes the rights “content” and “evidence”.")
        return self._requests(scope, Batches(self._matching(scope, selection)))

    def metrics(self, scope: Scope, questions: Sequence[Question]) -> Table:
        for question in questions:
            self._metrics.check(scope, replace(question, top=1))
        self._catch_up(scope)
        return Table(metrics.COLUMNS, self._metric_batches(scope, questions))

    def _matching(self, scope: Scope, selection: Selection) -> Iterator[Walked]:
        return walk(self._stores.engine, scope, self._chosen(scope, selection))

    def _chosen(self, scope: Scope, selection: Selection) -> Filter:
        chosen = self._parts.run_lists.filter(scope, selection)
        self._catch_up(scope)
        return chosen

    def _catch_up(self, scope: Scope) -> None:
        """After a burst a list may trail, and says so. A file cannot."""
        if self._parts.run_index.catch_up(scope):
            for _ in self._parts.run_index.work(Scope(scope.project, "admin")):
                stop_if_left()

    def _run_batches(self, scope: Scope, chosen: Filter, all_traffic: bool) -> Iterator[list[Row]]:
        after, stale_at = None, -math.inf
        waiting: list[tuple[Position, RunRow]] = []
        while True:
            if not waiting or time.monotonic() >= stale_at:
                waiting = self._stores.runs.page(scope, chosen, "newest", after, _RUNS_A_QUERY, all_traffic)
                stale_at = time.monotonic() + _FRESH_SECONDS
            if not waiting:
                return
            batch, waiting = waiting[:_RUNS_A_BATCH], waiting[_RUNS_A_BATCH:]
            after, rows = batch[-1][0], [row for _, row in batch]
            trace_ids = [row.trace_id for row in rows]
            signals = self._stores.signals.of(scope, trace_ids) if scope.may("evidence") else {}
            yield [
                runs.run_row(row, run, signals.get(row.trace_id) or Signals())
                for row, run in zip(rows, self._parts.run_lists.listed(scope, rows), strict=True)
            ]

    def _in_full(self, scope: Scope, matching: Iterator[Walked]) -> Iterator[_InFull]:
        batches = Batches(matching)
        for trace_ids in batches:
            stored, raws = self._stores.spans.traces_in_full(scope, trace_ids)
            batches.weigh(sum(len(json.encode(raw)) for raw in raws.values()))
            yield {key: stored[key] for key in trace_ids if key in stored}, raws

    def _requests(self, scope: Scope, batches: Batches) -> Iterator[bytes]:
        sent_rows = SentRows(self._stores.engine, self._stores.blobs)
        for trace_ids in batches:
            records = [row.record for row in sent_rows.of_traces(scope, trace_ids)]
            requests = (
                trace_request(record for record in records if isinstance(record, RawSpan)),
                logs_request(record for record in records if isinstance(record, RawLog)),
            )
            piece = b"".join(as_json(request) + b"\n" for request in requests if request.ListFields())
            batches.weigh(len(piece))
            yield piece

    def _metric_batches(self, scope: Scope, questions: Sequence[Question]) -> Iterator[list[Row]]:
        """Questions share their scans, unless they are split: then one alone may be as large as a reply."""
        at_once = 1 if any(question.split for question in questions) else MAX_QUESTIONS
        for together in in_batches(questions, at_once):
            answers = self._metrics.answers(scope, together, max_top=metrics.MAX_SERIES)
            for question, answer in zip(together, answers, strict=True):
                yield from metrics.metric_batches(question, answer)
