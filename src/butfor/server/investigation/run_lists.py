"""Lists of runs, sessions and users: by filter or by search, a page at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from butfor.server import dialects
from butfor.server.analysis.previews import previews
from butfor.server.capture.service import Capture
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.filter_language import parse_filter, read_field
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.sampled_out import SampledOut
from butfor.server.investigation.summaries import listed
from butfor.server.model.filter import (
    CHOICES,
    OF_MAKEUPS,
    OF_SIGNALS,
    AllOf,
    AnyLabel,
    AnyOf,
    AnyTrace,
    Condition,
    Field,
    Filter,
    Not,
    field_named,
    where,
)
from butfor.server.model.raw import RawSpan
from butfor.server.model.run import FoundRuns, Overview, Page, Run, RunGroup, RunOrder
from butfor.server.model.scope import Scope
from butfor.server.model.span import SpanRef
from butfor.server.model.time import nanoseconds
from butfor.server.store.askers import beside
from butfor.server.store.run_statistics import Grouping
from butfor.server.store.runs import RunRow
from butfor.server.store.search import Hit
from butfor.server.store.stores import Stores
from butfor.server.store.verdicts import Outcome

_MAX_SUGGESTIONS = 20
_FEW_RUNS = 3
_FEW_ROWS = 150

_Previews = dict[str, tuple[str | None, str | None]]


@dataclass(frozen=True, slots=True)
class Selection:
    filter: str = ""
    since: datetime | None = None
    until: datetime | None = None


def _newest_first(rows: Iterable[RunRow]) -> list[RunRow]:
    return sorted(rows, key=lambda row: (row.start_ns, row.trace_id), reverse=True)


def _previews_from(rows: Sequence[RunRow], raws: Mapping[SpanRef, RawSpan]) -> _Previews:
    texts = {}
    for row in rows:
        found = [raws.get(SpanRef(row.trace_id, span_id)) for span_id in row.preview_spans]
        texts[row.trace_id] = previews(
            [dialects.read_content(raw, dialects.map_span(raw)) for raw in found if raw]
        )
    return texts


class RunLists:
    def __init__(self, stores: Stores, index: RunIndex, capture: Capture) -> None:
        self._spellings = capture.stored_spellings
        self._stores = stores
        self._index = index
        self.sampled_out = SampledOut(stores, index)

    def runs(
        self, scope: Scope, selection: Selection, order: RunOrder, cursor: str | None, limit: int
    ) -> Page[Run]:
        chosen = self.filter(scope, selection)
        self._index.catch_up(scope)
        found = self._stores.runs.page(scope, chosen, order, cursor_position(cursor), limit + 1)
        runs = self.listed(scope, [row for _, row in found[:limit]])
        return Page(runs, next_cursor([position for position, _ in found], limit))

    def search(self, scope: Scope, text: str, cursor: str | None, limit: int) -> FoundRuns:
        before = Hit(position[1], position[0]) if (position := cursor_position(cursor)) else None
        others = self._spellings(scope, text)[1:]
        hits = self._stores.search.traces(scope, text, before, limit + 1, others) if text.strip() else []
        whole = "" if before else text.strip().strip("\"'`")
        thinned, dropped, total = self.sampled_out.with_id(scope, [whole, *others])
        trace_ids = [hit.trace_id for hit in hits[:limit]]
        if thinned or (runs := self._from_their_spans(scope, trace_ids)) is None:
            rows = self._index.current(scope, trace_ids) | {row.trace_id: row for row in thinned}
            runs = self.listed(scope, _newest_first(rows.values()))
        positions = [(hit.start_ns, hit.trace_id) for hit in hits]
        return FoundRuns(runs, next_cursor(positions, limit), dropped, total)

    def _from_their_spans(self, scope: Scope, trace_ids: Sequence[str]) -> list[Run] | None:
        """An id finds a run or two. One query then gives both their figures and their previews."""
        sees_all = scope.may("content") and scope.may("evidence") and not scope.tenant
        if not sees_all or not 0 < len(trace_ids) <= _FEW_RUNS:
            return None
        found, outcomes = beside(
            partial(self._stores.spans.short_traces_in_full, scope, trace_ids, _FEW_ROWS),
            partial(self._stores.verdicts.outcomes, scope, trace_ids),
        )
        if found is None:
            return None
        stored, raws = found
        rows = _newest_first(self._index.derived(scope, stored).values())
        return self._shown(scope, rows, _previews_from(rows, raws), outcomes)

    def matching_spans(self, scope: Scope, trace_id: str, text: str) -> list[str]:
        return self._stores.search.spans(scope, trace_id, text, self._spellings(scope, text)[1:])

    def as_stored(self, scope: Scope, text: str) -> str:
        """The text, or its pseudonym where only that is on record."""
        spellings = self._spellings(scope, text)
        if len(spellings) == 1:
            return text
        return next((one for one in spellings if self._stores.search.traces(scope, one, None, 1)), text)

    def overview(self, scope: Scope, selection: Selection) -> Overview:
        chosen = self.filter(scope, selection)
        lag_seconds = self._index.catch_up(scope)
        since, until = (nanoseconds(when) if when else None for when in (selection.since, selection.until))
        return replace(self._stores.statistics.overview(scope, chosen, since, until), lag_seconds=lag_seconds)

    def groups(
        self, scope: Scope, by: Grouping, selection: Selection, cursor: str | None, limit: int
    ) -> Page[RunGroup]:
        chosen = self.filter(scope, selection)
        self._index.catch_up(scope)
        found = self._stores.statistics.groups(scope, by, chosen, cursor_position(cursor), limit + 1)
        first_runs = self._stores.runs.seen(scope, [row.first_trace_id for row in found[:limit]])
        texts = self._previews(scope, list(first_runs.values()))
        groups = [replace(row.group, first_input=texts[row.first_trace_id][0]) for row in found[:limit]]
        if by == "session_id":
            ratings = self._stores.feedback.ratings_of_sessions(scope, [group.id for group in groups])
            groups = [replace(group, ratings=ratings.get(group.id)) for group in groups]
        return Page(groups, next_cursor([row.position for row in found], limit))

    def suggestions(self, scope: Scope, field_name: str, prefix: str) -> list[str]:
        """Values that the field has; for a prefix such as `key.` alone, the names that can follow."""
        if field_name == "score.":
            self._index.catch_up_signals(scope)
            return self._stores.signals.evaluators(scope, prefix, _MAX_SUGGESTIONS)
        if field_name in ("key.", "artifact.", "part."):
            field, member = field_named(field_name), ""
        elif field_name == "attr.":
            return []
        else:
            field, member = read_field(field_name, 0, len(field_name))
        if field.name in CHOICES:
            return [choice for choice in CHOICES[field.name] if choice.startswith(prefix.lower())]
        if field.name == "score.":
            words = dict.fromkeys(
                (*CHOICES["evaluation"], *self._stores.signals.latest_labels(scope, member))
            )
            return [word for word in words if word.lower().startswith(prefix.lower())][:_MAX_SUGGESTIONS]
        if field.type not in ("text", "list") or field.name in ("text", "attr.", "incident"):
            return []
        (self._index.makeups if field.name in OF_MAKEUPS else self._index).catch_up(scope)
        return self._stores.statistics.values(scope, field, member, prefix, _MAX_SUGGESTIONS)

    def filter(self, scope: Scope, selection: Selection) -> Filter:
        parts = [self._for_the_store(scope, parse_filter(selection.filter))]
        if selection.since:
            parts.append(where("started", ">=", nanoseconds(selection.since)))
        if selection.until:
            parts.append(where("started", "<", nanoseconds(selection.until)))
        return AllOf(tuple(parts))

    def _for_the_store(self, scope: Scope, chosen: Filter) -> Filter:
        """A condition on reviews becomes a list of traces, and one on a text holds for its pseudonyms too."""
        match chosen:
            case AllOf(parts) | AnyOf(parts):
                return type(chosen)(tuple(self._for_the_store(scope, part) for part in parts))
            case Not(part):
                return Not(self._for_the_store(scope, part))
            case Condition(field=Field(name="review")):
                good = AnyTrace(tuple(self._stores.preferences.reviewed_as(scope, "good")))
                bad = AnyTrace(tuple(self._stores.preferences.reviewed_as(scope, "bad")))
                outcomes: dict[object, Filter] = {"good": good, "bad": bad, "none": Not(AnyOf((good, bad)))}
                return AnyOf(tuple(outcomes[value] for value in set(chosen.values)))
            case Condition(field=Field(name=name)) if name in (*OF_SIGNALS, "incident"):
                self._index.catch_up(scope)  # which ties waiting feedback to its runs
                self._index.catch_up_signals(scope)
                return self._with_labels(scope, chosen) if name == "score." else chosen
            case Condition(field=Field(name=name)) if name in OF_MAKEUPS:
                self._index.makeups.catch_up(scope)
                return chosen
            case Condition(field=Field(type="text" | "list"), operator="=" | "~"):
                return self._in_any_spelling(scope, chosen)
            case _:
                return chosen

    def _with_labels(self, scope: Scope, chosen: Condition) -> Filter:
        """A word that is no outcome is a label, and so may a number be."""
        if chosen.operator != "=":
            return chosen
        texts = [value if isinstance(value, str) else f"{value:g}" for value in chosen.values]
        outcomes = [text.lower() for text in texts if text.lower() in CHOICES["evaluation"]]
        numbers = [value for value in chosen.values if not isinstance(value, str)]
        labels = [text for text in texts if text.lower() not in outcomes and scope.may("content")]
        marks = tuple(self._stores.signals.label_mark(scope, chosen.member, label) for label in labels)
        parts: list[Filter] = [replace(chosen, values=(*outcomes, *numbers))] if outcomes or numbers else []
        return AnyOf((*parts, AnyLabel(marks)) if marks else tuple(parts))

    def _in_any_spelling(self, scope: Scope, chosen: Condition) -> Filter:
        texts = [value for value in chosen.values if isinstance(value, str)]
        others = [spelling for text in texts for spelling in self._spellings(scope, text)[1:]]
        if not others or chosen.field.name in CHOICES:
            return chosen
        if chosen.operator == "=" and chosen.field.name != "text":
            return AnyOf((chosen, replace(chosen, values=tuple(others))))
        return AnyOf((chosen, *(replace(chosen, values=(spelling,)) for spelling in others)))

    def listed(self, scope: Scope, rows: Sequence[RunRow]) -> list[Run]:
        if not rows:
            return []
        outcomes = partial(self._stores.verdicts.outcomes, scope, [row.trace_id for row in rows])
        return self._shown(scope, rows, *beside(partial(self._previews, scope, rows), outcomes))

    def _shown(
        self, scope: Scope, rows: Sequence[RunRow], texts: _Previews, outcomes: Mapping[str, Outcome]
    ) -> list[Run]:
        trace_ids = [row.trace_id for row in rows]
        reviews = self._stores.preferences.reviews(scope, trace_ids)
        signals = self._stores.signals.of(scope, trace_ids) if scope.may("evidence") else {}
        return [
            listed(row, texts[key], reviews.get(key), outcomes.get(key), signals.get(key))
            for key, row in zip(trace_ids, rows, strict=True)
        ]

    def _previews(self, scope: Scope, rows: Sequence[RunRow]) -> _Previews:
        span_ids = {span_id for row in rows for span_id in row.preview_spans}
        trace_ids = [row.trace_id for row in rows if row.preview_spans]
        return _previews_from(rows, self._stores.spans.raw_spans(scope, trace_ids, span_ids))
