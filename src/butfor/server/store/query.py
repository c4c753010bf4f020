"""SQL whose values are all bound parameters, and which cannot be written without a scope."""

from collections.abc import Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any, Literal

from butfor.contract.integers import within_64_bits
from butfor.server.model.removal import Expiry
from butfor.server.model.scope import Scope
from butfor.server.store.askers import rows_for_the_asker
from butfor.server.store.engine import Engine
from butfor.server.store.schema import IDS, VERSIONS

# Conditions on a run.
IS_UNEXPIRED = f"expired < {Expiry.ALL:d}"
IS_STORED = f"{IS_UNEXPIRED} AND NOT dropped"

# For a few rows of `spans`, asking the indexes before reading is a quarter faster.
BY_INDEX = "SETTINGS use_skip_indexes_on_data_read = 0"
# Left to itself, the engine passes the projection of `runs` over when the rows lie in a small part.
BY_START = "SETTINGS prefer_optimize_projection = 1"


def of_traces_in(source: str) -> str:
    """A condition on any table. `source` is what one of a query's methods gave."""
    return f"trace_id IN (SELECT trace_id {source})"


class Query:
    def __init__(self, engine: Engine, scope: Scope) -> None:
        self._engine, self._scope = engine, scope
        self._values: dict[str, Any] = {}
        self.sees_content, self.sees_evidence = scope.may("content"), scope.may("evidence")
        self._hides_causes = scope.hides_causes or not self.sees_evidence
        self._of_tenant = bool(scope.tenant)
        self._in_scope = self._in_project = f"project = {self.text(scope.project)}"
        if scope.tenant:
            self._in_scope += f" AND tenant = {self.text(scope.tenant)}"

    def _bind(self, value: Any, sql_type: str) -> str:
        name = f"p{len(self._values)}"
        self._values[name] = value
        return f"{{{name}:{sql_type}}}"

    def text(self, value: str) -> str:
        return self._bind(value, "String")

    def texts(self, values: Iterable[str]) -> str:
        return self._bind(list(values), "Array(String)")

    def integer(self, value: int) -> str:
        return self._bind(within_64_bits(value), "Int64")

    def number(self, value: float) -> str:
        return self._bind(value, "Float64")

    def numbers(self, values: Iterable[float]) -> str:
        return self._bind(list(values), "Array(Float64)")

    def carries(self, tokens: Iterable[str]) -> str:
        """A condition on a span, by the index of ids. `rows.id_token` gives the token of an id."""
        return f"hasAnyTokens({IDS}, {self.texts(tokens)})"

    def arrived(self, after_ns: int, through_ns: int) -> str:
        return f"received_ns > {self.integer(after_ns)} AND received_ns <= {self.integer(through_ns)}"

    def begins(self, text_sql: str, prefix: str) -> str:
        """In any letter case."""
        return f"startsWith(lowerUTF8({text_sql}), lowerUTF8({self.text(prefix)}))"

    def spans(self, *conditions: str) -> str:
        return self._source("spans", conditions)

    def has_passages(self) -> bool:
        return self._engine.has_passages(self._scope)

    def passages(self, *conditions: str) -> str:
        """These rows have no tenant, so use them only for spans, or to choose among those."""
        return "FROM passages WHERE " + " AND ".join(f"({part})" for part in (self._in_project, *conditions))

    def runs(self, *conditions: str) -> str:
        return self.metrics(IS_STORED, *conditions)

    def unexpired_runs(self, *conditions: str) -> str:
        """With those that were sampled out, which keep their ids, verdicts, scores and feedback."""
        return self.metrics(IS_UNEXPIRED, *conditions)

    def metrics(self, *conditions: str) -> str:
        """Runs, with those that were sampled out or have expired. One of several tenants is none's own."""
        return self._source(
            "runs FINAL", (*conditions, "tenant_count < 2") if self._of_tenant else conditions
        )

    def unmerged_runs(self, *conditions: str) -> str:
        """With the rows that later ones have replaced, which spares merging the table."""
        return self._source("runs", conditions)

    def run_versions(self, *conditions: str) -> str:
        """Likewise, of what `metrics` gives. A later row may be outside the scope."""
        return self.unmerged_runs(*conditions, *(["tenant_count < 2"] if self._of_tenant else []))

    def makeup_rows(self, *conditions: str) -> str:
        return self._source("makeups", conditions)

    def makeups(self, *conditions: str) -> str:
        """A row for each `bundle` of each `agent` and `release` of a run."""
        items = "makeups FINAL ARRAY JOIN agents AS agent, releases AS release, bundles AS bundle"
        return self._source(items, (*conditions, "tenant_count < 2") if self._of_tenant else conditions)

    def verdicts(self, *conditions: str) -> str:
        return self._source("verdicts FINAL", (*conditions, "false") if self._hides_causes else conditions)

    def signals(self, *conditions: str) -> str:
        """These rows have no tenant, so use them only to choose among runs or verdicts."""
        parts = (self._in_project, *conditions, *(["false"] if self._hides_causes else []))
        return "FROM signals FINAL WHERE " + " AND ".join(f"({part})" for part in parts)

    def latest(
        self, table: Literal["runs", "verdicts"], columns: Iterable[str], trace_ids: Collection[str]
    ) -> dict[str, Sequence[Any]]:
        """By trace id, what `metrics` or `verdicts` gives. Choosing here is quicker than merging there."""
        if not trace_ids:
            return {}
        named = f"trace_id IN {self.texts(trace_ids)}"
        if self._of_tenant or (table == "verdicts" and self._hides_causes):
            source = self.metrics(named) if table == "runs" else self.verdicts(named)
        else:
            source = self._source(table, [named])
        found = self.rows(f"SELECT trace_id, {VERSIONS[table]}, {', '.join(columns)} {source}")
        return {row[0]: row[2:] for row in sorted(found, key=itemgetter(0, 1))}

    def _source(self, table: str, conditions: Sequence[str]) -> str:
        tests = (f"({part})" for part in conditions if part != "1")
        return f"FROM {table} WHERE " + " AND ".join((self._in_scope, *tests))

    def run(self, sql: str) -> None:
        self._engine.command(sql, self._values)

    def rows(self, sql: str) -> Sequence[Sequence[Any]]:
        return rows_for_the_asker(self._engine, sql, self._values)
