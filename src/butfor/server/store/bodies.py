"""Values too large for a row. The row keeps a reference, and their words so that search finds them."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import orjson

from butfor.server.model.raw import Attributes, Event
from butfor.server.store.blobs import Blob
from butfor.server.store.rows import Outside
from butfor.server.store.words import all_words

MAX_INLINE_BYTES = 64 * 1024

_PREFIX = "butfor-body:"


def _replace_values(attributes: Attributes, events: Iterable[Event], replace: Callable[[Any], Any]) -> None:
    attributes.update({key: replace(value) for key, value in attributes.items()})
    for event in events:
        event.attributes = {key: replace(value) for key, value in event.attributes.items()}
        event.body = replace(event.body)


def move_out(
    attributes: Attributes, events: Iterable[Event], outside: Outside, put: Callable[[Blob], str]
) -> None:
    def reference_if_large(value: Any) -> Any:
        serialised = orjson.dumps(value)
        if len(serialised) <= MAX_INLINE_BYTES:
            return value
        blob_id = put(Blob("application/json", serialised))
        if blob_id not in outside.blobs:
            outside.blobs.append(blob_id)
            outside.words += " " + all_words(serialised)
        return _PREFIX + blob_id

    _replace_values(attributes, events, reference_if_large)


def bring_back(
    attributes: Attributes, events: Iterable[Event], blobs: Collection[str], get: Callable[[str], Blob | None]
) -> None:
    """Only the row's own `blobs` are read, so a sender gains nothing by writing a reference."""

    def resolved(value: Any) -> Any:
        if not (isinstance(value, str) and value.startswith(_PREFIX) and value[len(_PREFIX) :] in blobs):
            return value
        blob = get(value[len(_PREFIX) :])
        return orjson.loads(blob.data) if blob and blob.media_type == "application/json" else value

    _replace_values(attributes, events, resolved)
