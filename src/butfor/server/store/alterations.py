"""Changing and deleting rows of the engine's tables, down to the files that held them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import orjson

from butfor.server.model.removal import EXPIRED, Expiry
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.guarding_columns import GUARDING_COLUMNS
from butfor.server.store.outlines import among

_OURS = "project = {project:String}"
_OF_TRACES = f"{_OURS} AND trace_id IN {{traces:Array(String)}}"

# Within a JSON string every quote is escaped, so these match only the mapped span's own fields.
_ERROR = r',"error":"(?:[^"\\]|\\.)*"'
_DETAILS = rf',"details":\{{(?:"{EXPIRED}":"[a-z]+",?)?'


@dataclass(slots=True)
class RowChanges:
    """To the table `spans`, whose rows are named by their times of arrival."""

    removed: list[int] = field(default_factory=list)
    rewritten: dict[int, Mapping[str, str | int | list[str]]] = field(default_factory=dict)  # by column
    emptied: dict[Expiry, list[int]] = field(default_factory=dict)  # these lose their content
    passed: dict[Expiry, list[int]] = field(default_factory=dict)  # these have nothing to lose at that stage


def _emptying(expiry: Expiry) -> str:
    mark = f'"{EXPIRED}":"{expiry.name.lower()}"'
    without_error = """replaceRegexpOne(mapped, {error:String}, ',"error":""')"""
    marked = f"""replaceRegexpOne({without_error}, {{details:String}}, ',"details":{{{mark},')"""
    lists = "JSONExtractRaw(attribute_names, 1), ',', JSONExtractRaw(attribute_names, 2)"
    return (
        f"expired = {expiry:d}, mapped = replaceOne({marked}, '{mark},}}', '{mark}}}'), "
        f"""attribute_names = concat('[', {lists}, ',[]]'), content = '[]', events = '[""]', """
        "blobs = [], extra_words = ''"
    )


def _looked_up(column: str) -> str:
    """`transform` cannot give a list, so those travel as JSON."""
    rows, texts = f"{{{column}_rows:Array(Int64)}}", f"{{{column}:Array(String)}}"
    new = f"transform(received_ns, {rows}, {texts}, '')"
    if column in ("ids", "blobs"):
        new = f"JSONExtract({new}, 'Array(String)')"
    elif column == "mapping_version":
        new = f"toUInt16OrZero({new})"
    return f"{column} = if(received_ns IN {rows}, {new}, {column})"


class Alterations:
    """A statement stays on disk while it runs, so none names a person."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def change_spans(self, scope: Scope, changes: RowChanges) -> None:
        """In one statement, since each writes every part that it touches anew."""
        commands = [(changes.removed, "DELETE")]
        commands += [(rows, f"UPDATE {_emptying(expiry)}") for expiry, rows in changes.emptied.items()]
        commands += [(rows, f"UPDATE expired = {expiry:d}") for expiry, rows in changes.passed.items()]
        values: dict[str, object] = {"project": scope.project, "error": _ERROR, "details": _DETAILS}
        settings = []
        for column in sorted({column for columns in changes.rewritten.values() for column in columns}):
            new = {row: columns[column] for row, columns in changes.rewritten.items() if column in columns}
            texts = [one if isinstance(one, str) else orjson.dumps(one).decode() for one in new.values()]
            values[f"{column}_rows"], values[column] = list(new), texts
            settings.append(_looked_up(column))
        commands.append((list(changes.rewritten), f"UPDATE {', '.join(settings)}"))
        if wanted := [f"({what} WHERE {_OURS} AND {among(rows)})" for rows, what in commands if rows]:
            self._engine.alter("spans", wanted, values)

    def delete_derived(self, scope: Scope, table: str, trace_ids: Collection[str], only: str = "1") -> None:
        self._on_traces(scope, table, trace_ids, "DELETE", only)

    def expire_runs(self, scope: Scope, trace_ids: Collection[str], expiry: Expiry) -> None:
        settings = [f"expired = greatest(expired, {expiry:d})", "preview_spans = []"]
        if expiry == Expiry.ALL:
            settings += ["keys = map()", *(f"{n} = ''" for n in ("name", "task_id", "session_id", "user_id"))]
            # The overview still counts the run as failed. No incident leads to it any more.
            emptied = (f"{name} = []" for name, type in GUARDING_COLUMNS.items() if type.startswith("Array"))
            unlisted = f"UPDATE leads_task = false, subject = '', headline = '', {', '.join(emptied)}"
            self._on_traces(scope, "verdicts", trace_ids, unlisted)
        self._on_traces(scope, "runs", trace_ids, f"UPDATE {', '.join(settings)}")

    def _on_traces(
        self, scope: Scope, table: str, trace_ids: Collection[str], what: str, only: str = "1"
    ) -> None:
        if trace_ids:
            values = {"project": scope.project, "traces": list(trace_ids)}
            self._engine.alter(table, [f"({what} WHERE {_OF_TRACES} AND {only})"], values)
