"""One search over ids, identifiers and words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from butfor.server.model.labels import is_label
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.passage_search import matches_with_history
from butfor.server.store.query import BY_INDEX, Query
from butfor.server.store.rows import IS_OBSERVATION, IS_SPAN, RESPONSE_TAG, id_token
from butfor.server.store.schema import WORDS
from butfor.server.store.words import MAX_TOKENS, search_terms

MAX_SEARCH_CHARACTERS = 2000
_MAX_PATTERNS = 16  # further terms still need their tokens, but these may stand in any order
_MAX_OBSERVED_ACTIONS = 1000
_LATEST_ROWS = 1000
_MOST_RIVALS = 2000


@dataclass(frozen=True, slots=True)
class Hit:
    trace_id: str
    start_ns: int  # of the first span that matches


def _in_name_or_label(query: Query, whole: str, tokens: list[str]) -> str:
    """Whether a search finds a span would tell what its content holds."""
    in_name = f"hasAll(tokens(lower(name)), {query.texts(tokens)}) OR lowerUTF8(name) = {query.text(whole)}"
    if not is_label(whole):
        return f"{IS_SPAN} AND ({in_name})"
    spellings = query.texts([whole, f'"{whole}"'])
    return f"{IS_SPAN} AND ({in_name} OR hasAny(JSONExtractArrayRaw(lower(metadata)), {spellings}))"


def matches(query: Query, text: str) -> str:
    """A condition on a span: the text is one of its ids, or all the text's terms are in it."""
    whole = id_token(text.strip().strip("\"'`"))
    if not whole:  # or it would be the trace id of every observation
        return "0"
    conditions = [
        f"trace_id = {query.text(whole)}",
        query.carries([whole, RESPONSE_TAG + whole]),
    ]
    if terms := search_terms(text):
        tokens = list(dict.fromkeys(token for term in terms for token in term.tokens))
        tests = [
            f"hasAllTokens({WORDS}, {query.texts(tokens[start : start + MAX_TOKENS])})"
            for start in range(0, len(tokens), MAX_TOKENS)
        ]
        patterns = [term.pattern for term in terms if term.pattern][:_MAX_PATTERNS]
        if query.sees_content:
            tests += [f"match({WORDS}, {query.text(pattern)})" for pattern in patterns]
        else:
            tests.append(_in_name_or_label(query, whole, tokens))
        conditions += [" AND ".join(tests), *matches_with_history(query, terms)]
    found = " OR ".join(f"({condition})" for condition in conditions)
    return found if query.sees_evidence else f"data_class != 'evidence' AND ({found})"


def _matches_any(query: Query, spellings: Sequence[str]) -> str:
    return " OR ".join(f"({matches(query, text)})" for text in spellings)


def _newest_first(firsts: Mapping[str, int]) -> list[Hit]:
    hits = (Hit(trace_id, first) for trace_id, first in firsts.items() if trace_id)
    return sorted(hits, key=lambda hit: (hit.start_ns, hit.trace_id), reverse=True)


class _Page:
    """Grouping all that a common word finds is slow. So its latest rows say which traces can come first."""

    def __init__(self, query: Query, condition: str, before: Hit | None) -> None:
        self._query, self._condition, self._before = query, condition, before
        self._early_enough = f"start_ns <= {query.integer(before.start_ns)}" if before else "1"
        latest = query.rows(
            f"SELECT trace_id, start_ns {query.spans(condition, self._early_enough)} "
            f"ORDER BY start_ns DESC LIMIT {_LATEST_ROWS:d} {BY_INDEX}"
        )
        self._firsts = {row[0]: row[1] for row in latest}
        self._cut_ns: int | None = latest[-1][1] if len(latest) == _LATEST_ROWS else None

    def observed_actions(self) -> list[str]:
        """Observations belong to no trace, and their own times do not count."""
        if self._cut_ns is None and not self._before and "" not in self._firsts:
            return []
        source = self._query.spans(IS_OBSERVATION, self._condition)
        sql = f"SELECT DISTINCT ids[1] AS id {source} ORDER BY id LIMIT {_MAX_OBSERVED_ACTIONS:d} {BY_INDEX}"
        return [action_id for (action_id,) in self._query.rows(sql)]

    def hits(self, limit: int) -> list[Hit]:
        seen = _newest_first(self._firsts)
        if self._before:
            last = self._before.start_ns, self._before.trace_id
            seen = [hit for hit in seen if self._cut_ns is not None or (hit.start_ns, hit.trace_id) < last]
        if self._cut_ns is None:
            return seen[:limit]
        # A trace may have earlier rows than were seen, so each of these is the latest that it can be.
        likely, others = seen[: 2 * limit], seen[2 * limit :]
        hits = self._grouped([hit.trace_id for hit in likely], limit) if len(likely) >= limit else []
        if len(hits) < limit:
            return self._grouped(None, limit)
        if hits[-1].start_ns > (others[0].start_ns if others else self._cut_ns):
            return hits
        late_enough = f"start_ns >= {self._query.integer(hits[-1].start_ns)}"
        source = self._query.spans(self._condition, self._early_enough, late_enough, "trace_id != ''")
        rivals = self._query.rows(f"SELECT DISTINCT trace_id {source} LIMIT {_MOST_RIVALS:d} {BY_INDEX}")
        return self._grouped([row[0] for row in rivals] if len(rivals) < _MOST_RIVALS else None, limit)

    def _grouped(self, among: Sequence[str] | None, limit: int) -> list[Hit]:
        query, later_page = self._query, ""
        if self._before:
            position = f"({query.integer(self._before.start_ns)}, {query.text(self._before.trace_id)})"
            later_page = f"HAVING (first, trace_id) < {position}"
        which = "trace_id != ''" if among is None else f"trace_id IN {query.texts(among)}"
        found = query.rows(
            f"SELECT trace_id, min(start_ns) AS first {query.spans(self._condition, which)} "
            f"GROUP BY trace_id {later_page} ORDER BY first DESC, trace_id DESC LIMIT {limit:d} {BY_INDEX}"
        )
        return [Hit(*row) for row in found]


class SpanSearch:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def traces(
        self, scope: Scope, text: str, before: Hit | None, limit: int, or_as: Sequence[str] = ()
    ) -> list[Hit]:
        """Newest first. A match in an observed record counts for the traces of its action."""
        query = Query(self._engine, scope)
        found = _matches_any(query, [text, *or_as])
        page = _Page(query, found, before)
        if action_ids := page.observed_actions():
            page = _Page(query, f"{found} OR {query.carries(action_ids)}", before)
        return page.hits(limit)

    def spans(self, scope: Scope, trace_id: str, text: str, or_as: Sequence[str] = ()) -> list[str]:
        query = Query(self._engine, scope)
        found = _matches_any(query, [text, *or_as])
        source = query.spans(f"trace_id = {query.text(trace_id)}", found, "span_id != ''")
        return [
            span_id
            for (span_id,) in query.rows(f"SELECT span_id {source} GROUP BY span_id ORDER BY min(start_ns)")
        ]
