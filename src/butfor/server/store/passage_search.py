"""Finds the spans whose shared histories hold a search's terms."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import json

from butfor.server.store.passages import groups_with
from butfor.server.store.query import Query
from butfor.server.store.schema import PASSAGE_WORDS, WORDS
from butfor.server.store.words import MAX_TOKENS, Term

_MAX_TERMS = 16  # of a longer text, the longest stand for the rest
_MAX_LISTED_GROUPS = 2000


def _holds(query: Query, words: str, term: Term) -> str:
    tokens = f"hasAllTokens({words}, {query.texts(term.tokens[:MAX_TOKENS])})"
    return f"{tokens} AND match({words}, {query.text(term.pattern)})" if term.pattern else tokens


def _leading_to(query: Query, groups: str) -> str:
    rows = query.spans("notEmpty(blobs)", f"arrayJoin(blobs) IN ({groups})")
    return f"received_ns IN (SELECT received_ns {rows})"


def history_contains(query: Query, text: str) -> str:
    """A condition on a span: the text stands somewhere in what it shares, in any letter case."""
    as_stored = query.text(json.encode(text)[1:-1].decode())
    contains = f"positionCaseInsensitiveUTF8(concat(text, ahead), {as_stored}) > 0"
    return _leading_to(query, groups_with(query, contains))


def matches_with_history(query: Query, terms: Sequence[Term]) -> list[str]:
    """A condition on a span, if one is needed: each term is in its row or its history, and one in that."""
    if not (query.sees_content and query.has_passages()):
        return []
    distinct = {(*term.tokens, term.pattern): term for term in terms}.values()
    chosen = sorted(distinct, key=lambda term: -sum(map(len, term.tokens)))[:_MAX_TERMS]
    lookups = [groups_with(query, _holds(query, PASSAGE_WORDS, term)) for term in chosen]
    listed = defaultdict(list)
    for place, reference in query.rows(
        " UNION ALL ".join(
            f"SELECT {place:d}, reference FROM ({lookup} LIMIT {_MAX_LISTED_GROUPS + 1})"
            for place, lookup in enumerate(lookups)
        )
    ):
        listed[place].append(reference)

    def in_history(place: int) -> str:
        if len(listed[place]) <= _MAX_LISTED_GROUPS:
            return query.carries(listed[place])
        return _leading_to(query, lookups[place])

    if not (shared := {place: in_history(place) for place in listed}):
        return []
    each = [
        " OR ".join(filter(None, (shared.get(place), _holds(query, WORDS, term))))
        for place, term in enumerate(chosen)
    ]
    tests = [" OR ".join(shared.values()), *each] if len(chosen) > 1 else shared.values()
    return [" AND ".join(f"({test})" for test in tests)]
