"""One comparison of a filter, as SQL."""

from butfor.server.model.filter import Condition
from butfor.server.store.query import Query


def compare_text(query: Query, left: str, chosen: Condition) -> str:
    if chosen.operator == "~":
        return f"positionCaseInsensitiveUTF8({left}, {query.text(str(chosen.values[0]))}) > 0"
    return f"{left} IN {query.texts(map(str, chosen.values))}"


def compare(query: Query, left: str, chosen: Condition) -> str:
    if chosen.operator == "~" or isinstance(chosen.values[0], str):
        return compare_text(query, left, chosen)
    if chosen.field.type == "text":
        left = f"toFloat64OrNull({left})"
    bound = [query.integer(v) if isinstance(v, int) else query.number(float(v)) for v in chosen.values]
    if chosen.field.name == "started":  # as it is, so that it narrows what is read
        return " OR ".join(f"{left} {chosen.operator} {value}" for value in bound)
    # A run with no cost fails every comparison, and so passes its negation.
    return " OR ".join(f"ifNull({left} {chosen.operator} {value}, 0)" for value in bound)
