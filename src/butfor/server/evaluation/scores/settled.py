"""What live rules follow: traces that were explained, and traces whose scores or feedback have changed."""

from dataclasses import dataclass

from butfor.server.model.filter import OF_SIGNALS, AllOf, AnyOf, Condition, Filter, Not
from butfor.server.model.scope import Scope
from butfor.server.store.query import Query
from butfor.server.store.stores import Stores

_AT_ONCE = 300


@dataclass(frozen=True, slots=True)
class Changed:
    trace_ids: list[str]
    through_ns: int


class _UnmergedQuery(Query):
    def written_after(self, table: str, column: str, after_ns: int) -> Changed:
        """Rows that were written together share one time, so a step never ends among them.

        Replaced rows do no harm here, and leaving them out would mean merging the whole table.
        """
        source = self._source(table, [f"{column} > {self.integer(after_ns)}"])
        found = self.rows(
            f"SELECT {column}, trace_id {source} ORDER BY {column} LIMIT {_AT_ONCE:d} WITH TIES"
        )
        return Changed(list({trace_id for _, trace_id in found}), found[-1][0] if found else after_ns)

    def first_after(self, table: str, column: str, after_ns: int) -> int | None:
        source = self._source(table, [f"{column} > {self.integer(after_ns)}"])
        found: int | None = self.rows(f"SELECT minOrNull({column}) {source}")[0][0]
        return found


def first_settled_after(stores: Stores, project: Scope, after_ns: int) -> int | None:
    return _UnmergedQuery(stores.engine, project).first_after("verdicts", "explained_ns", after_ns)


def settled_after(stores: Stores, project: Scope, after_ns: int) -> Changed:
    """A task is explained when it has settled, and again after late evidence."""
    with stores.engine.between_inserts("verdicts", project.project):
        return _UnmergedQuery(stores.engine, project).written_after("verdicts", "explained_ns", after_ns)


def signalled_after(stores: Stores, project: Scope, after_ns: int) -> Changed:
    with stores.engine.between_inserts("signals", project.project):
        return _UnmergedQuery(stores.engine, project).written_after("signals", "derived_ns", after_ns)


def names_signals(chosen: Filter) -> bool:
    match chosen:
        case AllOf(parts) | AnyOf(parts):
            return any(map(names_signals, parts))
        case Not(part):
            return names_signals(part)
        case _:
            return isinstance(chosen, Condition) and chosen.field.name in OF_SIGNALS
