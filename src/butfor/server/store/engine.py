"""What the stores ask of ClickHouse, whether it is embedded or a cluster of servers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from butfor.server.model.scope import Scope
from butfor.server.store.arrival_clock import Fence
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.folder import DiskUse

Parameters = Mapping[str, Any]

SESSION_SETTINGS = {
    "async_insert": 0,
    "max_insert_threads": 1,
    "input_format_parallel_parsing": 0,
    "input_format_json_read_objects_as_strings": 1,
    "input_format_json_read_arrays_as_strings": 1,
    "max_query_size": 64 * 2**20,
    "compile_expressions": 0,
    "compile_sort_description": 0,  # it takes up to 100 ms an order, and our sorts are cut short
    "max_execution_time": 60,
    "kill_throw_if_noop": 0,
}

CANCEL = "KILL QUERY WHERE Settings['log_comment'] = {label:String} ASYNC"

_SPARE_COPIES = ("ignored", "covered-by-broken")


def holds_lost_spans(table: str, detached_part: str) -> bool:
    return table in ("spans", "passages") and not detached_part.startswith(_SPARE_COPIES)


def require_room_to_alter(largest_part_bytes: int, free_bytes: int) -> None:
    """The engine would wait for room without a word."""
    if free_bytes < (needed := 2 * largest_part_bytes):
        raise StoreUnavailableError(f"Removing data needs {(needed >> 20) + 1} MiB of free disk")


class Engine(ABC):
    """Any call may raise StoreUnavailableError. None gives a part of an answer."""

    version: str
    # The stores replace it with what their records say, which spares most searches a query.
    has_passages: Callable[[Scope], bool] = staticmethod(lambda _: True)

    @abstractmethod
    def rows(self, sql: str, parameters: Parameters, label: str = "") -> Sequence[Sequence[Any]]:
        """In no order but that of an ORDER BY, since shards answer as they please."""

    @abstractmethod
    def cancel(self, label: str) -> None:
        """The running queries with this label fail soon after."""

    @abstractmethod
    def command(self, sql: str, parameters: Parameters, settings: Parameters | None = None) -> None: ...

    @abstractmethod
    def insert(
        self, table: str, columns: Sequence[str], json_rows: bytes, fence: Fence | None = None
    ) -> None:
        """Returns once the rows, one JSON array a line, are on disk and readable. Failure may leave some."""

    @abstractmethod
    def between_inserts(self, table: str, project: str) -> AbstractContextManager[object]:
        """An insert shows on one shard before another, so a reader that keeps its place in a derived table
        by the rows' times would pass some by. It reads within this, and the table's writers write within it.
        """

    @abstractmethod
    def alter(self, table: str, commands: Sequence[str], parameters: Parameters) -> None:
        """Returns once readers see the change. If it fails, some of the rows may have changed.

        The commands update and delete rows. Each shard runs them alone, so they must name no table.
        """

    @abstractmethod
    def is_altering(self, table: str) -> bool:
        """An alteration can outlive a caller that has died or given up."""

    @abstractmethod
    def await_alterations(self) -> None:
        """Once it returns, no alteration that was begun before can change a row."""

    @abstractmethod
    def replaced_parts(self) -> list[str]:
        """Those that may still hold rows as they were. The engine deletes them within seconds."""

    @abstractmethod
    def still_there(self, parts: Sequence[str]) -> bool: ...

    @abstractmethod
    def hasten_cleanup(self) -> None:
        """An engine with little to do looks for replaced parts less and less often."""

    @abstractmethod
    def forget_cached(self) -> None: ...

    @abstractmethod
    def detached_parts(self) -> list[str]:
        """Parts that the engine could not read and has put aside. Their spans are in no reply."""

    @abstractmethod
    def drop_spare_copies(self) -> None:
        """Parts that the engine has put aside although another holds their rows."""

    @abstractmethod
    def check(self) -> None:
        """Raises, within seconds, if a server that writing needs does not answer."""

    @abstractmethod
    def free_bytes(self) -> int:
        """On the fullest disk that takes spans. It never waits for the network."""

    @abstractmethod
    def disk_use(self) -> DiskUse: ...

    @abstractmethod
    def close(self) -> None: ...
