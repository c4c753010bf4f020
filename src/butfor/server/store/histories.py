"""Takes the history that a model call sends again out of its row, and puts it back.

What is taken out is lines of JSON, cut into passages that the rows of one conversation share. The row lists
their groups in `blobs`, and a fourth item of `attribute_names` says where the lines belong.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise, takewhile
from typing import Any, NamedTuple

from msgspec import Raw, json

from butfor.server.store import cutting
from butfor.server.store.cutting import Passage

MIN_BYTES = 8 * 1024
STAND_IN = "ButforHistory"  # one word, or a search for "history" would find every row that has it
REFERENCE_MARK = "~"

_MIN_MESSAGE_BYTES = 160
_ITEM_NUMBER = re.compile(r"\.\d+(?:\.|$)")
_EVALUATION = "gen_ai.evaluation"  # sampling looks for these events in the row

_encode = json.Encoder().encode
_items = json.Decoder(list[Raw]).decode
_names = json.Decoder(list[str]).decode
_span_event = json.Decoder(tuple[str, int, Raw]).decode
_untimed_events = json.Decoder(list[tuple[str, Raw]]).decode

Key = tuple[int, int]  # a conversation, and the id of a passage in it


class Columns(NamedTuple):
    """Those of a row that may hold history, as JSON."""

    attribute_names: bytes
    content: bytes
    events: bytes


class _Layout(NamedTuple):
    places: list[int]  # of the stand-ins in `content`, each for a line of values and a line of names
    time_steps: list[int]  # of a span's first events, whose times are new with each sending
    has_body: bool  # of a log record


_with_layout = json.Decoder(tuple[Raw, Raw, list[str], _Layout]).decode


def reference(key: Key) -> str:
    return f"{REFERENCE_MARK}{key[0]}.{key[1]}"


def referred_to(blobs: Iterable[str]) -> list[Key]:
    pairs = (one[1:].partition(".") for one in blobs if one.startswith(REFERENCE_MARK))
    return [(int(conversation), int(group)) for conversation, _, group in pairs]


def is_message(log_name: str) -> bool:
    """Some senders log each message of the history by itself."""
    return log_name.startswith("gen_ai.") and log_name.endswith(".message")


def min_bytes_of(log_name: str) -> int:
    return _MIN_MESSAGE_BYTES if is_message(log_name) else MIN_BYTES


def may_move(event_name: str) -> bool:
    """A span's events move up to the first that may not."""
    return not event_name.startswith(_EVALUATION)


def _large_families(names: Sequence[str], values: Sequence[Raw], min_bytes: int) -> list[str]:
    """For each attribute its family, such as `llm.input_messages`, or "" if that is small."""
    families = ["." + _ITEM_NUMBER.split(name, maxsplit=1)[0] for name in names]
    sizes: Counter[str] = Counter()
    for family, name, value in zip(families, names, values, strict=True):
        sizes[family] += len(name) + len(value)
    return [family if sizes[family] > min_bytes else "" for family in families]


def _line(value: Any) -> bytes:
    return _encode(value) + b"\n"


class Splitter:
    """Gathers the passages of many rows. They must be stored before the rows are."""

    def __init__(self) -> None:
        self.passages: dict[Key, Passage] = {}

    def split(self, conversation: int, log_name: str | None, whole: Columns) -> tuple[Columns, list[str]]:
        """What stays in the row, and the references that it gains. A span has no `log_name`."""
        is_log, min_bytes = log_name is not None, min_bytes_of(log_name or "")
        metadata, measures, content_names = _items(whole.attribute_names)
        names, values, events = _names(content_names), _items(whole.content), _items(whole.events)
        kept: list[tuple[str, Raw | str]] = []
        places: list[int] = []
        passages: list[Passage] = []
        attributes = zip(_large_families(names, values, min_bytes), names, values, strict=True)
        for family, run in groupby(attributes, key=lambda attribute: attribute[0]):
            _, run_names, run_values = zip(*run, strict=True)
            if family:
                passages += [*cutting.of_names(_line(run_names)), *cutting.of_text(_line(run_values))]
                places.append(len(kept))
                kept.append((run_names[0], STAND_IN))
            else:
                kept += zip(run_names, run_values, strict=True)
        times: list[int] = []
        if has_body := is_log and len(whole.events) > min_bytes:
            passages += cutting.of_text(_line(events))
            events = [Raw(_encode(STAND_IN))]
        elif not is_log and sum(map(len, events[1:])) > min_bytes:
            moved = list(takewhile(lambda event: may_move(event[0]), map(_span_event, events[1:])))
            passages += cutting.of_text(_line([(name, rest) for name, _, rest in moved])) if moved else ()
            times = [time_ns for _, time_ns, _ in moved]
            del events[1 : 1 + len(moved)]
        if not passages:
            return whole, []
        layout = _Layout(places, [later - earlier for earlier, later in pairwise([0, *times])], has_body)
        left = Columns(
            _encode((metadata, measures, [name for name, _ in kept], layout)),
            _encode([value for _, value in kept]),
            _encode(events),
        )
        groups = self._keep(conversation, cutting.groups(self._keep(conversation, passages)))
        return left, [reference((conversation, group)) for group in groups]

    def _keep(self, conversation: int, passages: Iterable[Passage]) -> list[int]:
        ids = []
        for passage in passages:
            ids.append(passage_id := passage.id_in(conversation))
            self.passages.setdefault((conversation, passage_id), passage)
        return ids


def without_layout(left: Columns) -> Columns:
    """For a row whose passages are lost. Its stand-ins show what is missing."""
    return left._replace(attribute_names=_encode(_items(left.attribute_names)[:3]))


def joined(left: Columns, passages: Sequence[Passage]) -> Columns:
    metadata, measures, kept_names, layout = _with_layout(left.attribute_names)
    lines: Iterator[bytes] = iter(b"".join(passage.text for passage in passages).split(b"\n"))
    name_lines = iter(b"".join(passage.names for passage in passages).split(b"\n"))
    names: list[str] = []
    values: list[Raw] = []
    places = set(layout.places)
    for place, (name, value) in enumerate(zip(kept_names, _items(left.content), strict=True)):
        names += _names(next(name_lines)) if place in places else [name]
        values += _items(next(lines)) if place in places else [value]
    events: list[Any] = _items(next(lines) if layout.has_body else left.events)
    if layout.time_steps:
        moved = zip(_untimed_events(next(lines)), accumulate(layout.time_steps), strict=True)
        events[1:1] = [(name, time_ns, rest) for (name, rest), time_ns in moved]
    return Columns(_encode((metadata, measures, names)), _encode(values), _encode(events))
