"""Conditions on the agents of a run, and on the parts that they used."""

from collections.abc import Sequence

from butfor.server.model.filter import OF_MAKEUPS, Condition, Field, Filter
from butfor.server.model.makeup import DIGEST
from butfor.server.store.comparison_sql import compare_text
from butfor.server.store.makeups import USED, VERSION, line
from butfor.server.store.query import Query, of_traces_in

_COLUMNS = {"agent": "agent", "agent_release": "release"}
_MOST_NEEDLES = 255  # in one call of multiSearchAny


def hides_digest(sees_content: bool, part: str) -> bool:
    """Guesses at what was written into a prompt could be tried against its digest."""
    return not sees_content and part.startswith("prompt.")


def _test(query: Query, chosen: Condition) -> str:
    if column := _COLUMNS.get(chosen.field.name):
        return compare_text(query, column, chosen)
    values = [str(value) for value in chosen.values]
    if chosen.field.name == "part":
        lines = [line(value, USED, "") for value in values if value]
    else:
        facts = (VERSION,) if hides_digest(query.sees_content, chosen.member) else (VERSION, DIGEST)
        lines = [line(chosen.member, fact, value) for fact in facts for value in values]
    sought = ["\n" + one + "\n" for one in lines]
    some = (sought[at : at + _MOST_NEEDLES] for at in range(0, len(sought), _MOST_NEEDLES))
    return " OR ".join(f"multiSearchAny(bundle, {query.texts(needles)})" for needles in some) or "0"


def makeup_condition(query: Query, *together: Condition) -> str:
    return of_traces_in(query.makeups(*(_test(query, one) for one in together)))


def of_one_agent(query: Query, parts: Sequence[Filter]) -> tuple[list[str], list[Filter]]:
    """Beside a single condition on `agent`, those on its release and parts are about that same agent.

    Gives their SQL, and the other conditions.
    """
    ours = [part for part in parts if isinstance(part, Condition) and part.field.name in OF_MAKEUPS]
    whose = [part for part in ours if part.field.name in _COLUMNS]
    if sum(part.field.name == "agent" for part in whose) != 1:
        return [], list(parts)
    used = [makeup_condition(query, *whose, part) for part in ours if part not in whose]
    return used or [makeup_condition(query, *whose)], [part for part in parts if part not in ours]


def makeup_values(query: Query, field: Field, member: str, prefix: str, limit: int) -> list[str]:
    """The most common values of one of the fields, or the keys that can follow `part.`."""
    counted = f"SELECT agent, release, bundle, count() AS n {query.makeups()} GROUP BY agent, release, bundle"
    source = (
        rf"({counted}) ARRAY JOIN arrayMap(one -> splitByChar('\t', one), splitByChar('\n', bundle)) AS cells"
    )
    if member:
        facts = [VERSION] if hides_digest(query.sees_content, member) else [VERSION, DIGEST]
        value, wanted = "cells[3]", f"cells[1] = {query.text(member)} AND cells[2] IN {query.texts(facts)}"
    elif field.name in _COLUMNS:
        value, wanted = _COLUMNS[field.name], "cells = ['', '', '']"
    else:
        value, wanted = "cells[1]", "cells[2] = ''"
    begins = query.begins("value", prefix)
    found = query.rows(
        f"SELECT {value} AS value FROM {source} WHERE {wanted} AND value != '' AND {begins} "
        f"GROUP BY value ORDER BY sum(n) DESC, value LIMIT {limit:d}"
    )
    return [one for (one,) in found]
