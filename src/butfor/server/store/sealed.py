"""Column types whose values are encrypted once encryption is on. SQL cannot compare or order them."""

from typing import Any
from weakref import WeakKeyDictionary

import orjson
from sqlalchemy import Connection, Dialect, LargeBinary, MetaData, TypeDecorator, bindparam, select

from butfor.server.store.cipher import Cipher

# A column type is told the dialect and nothing else, and each database has a dialect of its own.
CIPHERS: WeakKeyDictionary[Dialect, Cipher] = WeakKeyDictionary()

_RESEALED_AT_ONCE = 10_000


class SealedBytes(TypeDecorator[Any]):
    impl = LargeBinary
    cache_ok = True

    def to_bytes(self, value: Any) -> bytes:
        return bytes(value)

    def from_bytes(self, data: bytes) -> Any:
        return data

    def process_bind_param(self, value: Any, dialect: Dialect) -> bytes | None:
        return None if value is None else CIPHERS[dialect].seal(self.to_bytes(value))

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> Any:
        return None if value is None else self.from_bytes(CIPHERS[dialect].open(value))


class SealedText(SealedBytes):
    cache_ok = True

    def to_bytes(self, value: str) -> bytes:
        return value.encode()

    def from_bytes(self, data: bytes) -> str:
        return data.decode()


class SealedJson(SealedBytes):
    cache_ok = True

    def to_bytes(self, value: Any) -> bytes:
        return orjson.dumps(value)

    def from_bytes(self, data: bytes) -> Any:
        return orjson.loads(data)


def seal_again(connection: Connection, metadata: MetaData) -> None:
    """Write every sealed value anew, under the present cipher."""
    for table in metadata.sorted_tables:
        if not (sealed := [column for column in table.columns if isinstance(column.type, SealedBytes)]):
            continue
        keys = [column.label(f"key_{column.name}") for column in table.primary_key]
        update = table.update().where(*(key.element == bindparam(key.name) for key in keys))
        chosen = select(*keys, *sealed).order_by(*table.primary_key)
        found = connection.execute(chosen.execution_options(yield_per=_RESEALED_AT_ONCE))
        for rows in found.mappings().partitions(_RESEALED_AT_ONCE):
            connection.execute(update, [dict(row) for row in rows])
