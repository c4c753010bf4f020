"""How much one request may hold."""

from butfor.server.otlp.outcomes import BadRecordError, TooLarge

MAX_BODY_BYTES = 64 * 2**20
MAX_RECORDS = 250_000
MAX_VALUES = 3_000_000
MAX_RECORD_VALUES = 500_000
MAX_DEPTH = 32  # protobuf reads 100 nested messages, and a map inside a map takes three

LIMITS: list[tuple[str, int, str]] = [
    ("Request size, before and after decompression", MAX_BODY_BYTES, "bytes"),
    ("Spans or log records in a request", MAX_RECORDS, "records"),
    ("Attributes, list items, events and links in a request", MAX_VALUES, "values"),
    ("Attributes, list items, events and links in a span", MAX_RECORD_VALUES, "values"),
    ("Nesting of an attribute's value", MAX_DEPTH, "levels"),
]

TOO_DEEP = f"an attribute nests deeper than {MAX_DEPTH} levels"
TOO_MANY_VALUES = f"it holds more than {MAX_RECORD_VALUES:,} attributes, list items, events and links"


def too_many(limit: int, things: str) -> TooLarge:
    return TooLarge(f"The request holds more than {limit:,} {things}. Send smaller batches.")


class Budget:
    """Counts values before they are built: two bytes on the wire can be a hundred in memory."""

    __slots__ = ("_fields_left", "_record_ends_at", "_spent")

    def __init__(self) -> None:
        self._spent = 0
        self._fields_left = 2 * MAX_VALUES
        self._record_ends_at = MAX_RECORD_VALUES

    def start_record(self) -> None:
        self._record_ends_at = min(self._spent + MAX_RECORD_VALUES, MAX_VALUES)

    def inspect_field(self) -> None:
        self._fields_left -= 1
        if self._fields_left < 0:
            raise too_many(2 * MAX_VALUES, "protobuf fields in very large or damaged records")

    def spend(self, values: int) -> None:
        self._spent += values
        if self._spent > self._record_ends_at:
            if self._record_ends_at == MAX_VALUES:
                raise too_many(MAX_VALUES, "attributes, list items, events and links")
            self._spent = self._record_ends_at
            raise BadRecordError(TOO_MANY_VALUES)
