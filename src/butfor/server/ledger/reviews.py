"""The table of reviews is not sealed. It must be where the journal's entries lead, which are."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from sqlalchemy import func, literal, select, union_all

from butfor.server.ledger.reports import Discrepancy, Harm
from butfor.server.ledger.tree import raw
from butfor.server.store.records import Records
from butfor.server.store.tables import journal, reviews


def compare_reviews(records: Records, project: str) -> Iterator[Discrepancy]:
    """One statement sees one moment."""
    is_review = journal.c.project == project, journal.c.kind == "review"
    latest = select(func.max(journal.c.sequence)).where(*is_review).group_by(journal.c.target)
    journalled = select(literal(0), *map(raw, journal.c["target", "facts", "actor"]))
    standing = select(literal(1), *map(raw, reviews.c["trace_id", "outcome", "actor"]))
    both = union_all(
        journalled.where(*is_review, journal.c.action == "set", journal.c.sequence.in_(latest)),
        standing.where(reviews.c.project == project),
    )
    actors: dict[str, set[str]] = defaultdict(set)
    given: dict[str, Any] = {}
    stored: dict[str, Any] = {}
    with records.reading() as connection:
        for is_stored, *texts in connection.execute(both):
            trace_id, value, actor = (text.decode(errors="replace") for text in texts)
            actors[trace_id].add(actor)
            (stored if is_stored else given)[trace_id] = value if is_stored else _outcome(value)
    for trace_id in dict.fromkeys(chain(given, stored)):
        harm: Harm
        if trace_id not in stored:
            harm, says = "removed", f"“{given[trace_id]}” is in the journal, but gone"
        elif trace_id not in given:
            harm, says = "inserted", f"“{stored[trace_id]}” is stored, but nobody gave it"
        elif stored[trace_id] != given[trace_id]:
            harm, says = "altered", f"is stored as “{stored[trace_id]}”, and was “{given[trace_id]}”"
        elif len(actors[trace_id]) > 1:
            harm, says = "altered", f"“{stored[trace_id]}” is stored as that of another reviewer"
        else:
            continue
        yield Discrepancy(harm, "review", f"The review {says}.", trace_id)


def _outcome(facts: str) -> Any:
    try:
        return json.loads(facts)["outcome"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return "unreadable"
