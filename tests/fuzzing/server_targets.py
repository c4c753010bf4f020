"""OTLP in JSON, filters and histories, each taken as far as the engine."""

import json
import logging
from contextlib import contextmanager, suppress
from dataclasses import replace
from logging.handlers import BufferingHandler

import orjson
from fuzzing.mutation import ODD_TEXTS, JsonMutator, dumped, mutate_bytes
from fuzzing.target import DATA, Target
from msgspec.json import encode
from support.conversations import prose
from support.spans import trace_request
from support.traffic import Desk, Run

from butfor.contract.attestations import ATTESTATIONS
from butfor.server import otlp
from butfor.server.investigation.errors import FilterError
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import CHOICES, FIELDS, Not, quoted
from butfor.server.otlp import to_protobuf
from butfor.server.store import histories
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.store.rows import COLUMNS

_ROWS_IN_AN_INSERT = 400
_SIGNALS = {
    "traces": (otlp.decode_traces, to_protobuf.trace_request),
    "logs": (otlp.decode_logs, to_protobuf.logs_request),
}


@contextmanager
def no_error_logged():
    """The dialects and the run list log a fault of theirs, and go on."""
    errors = BufferingHandler(2**31)
    errors.setLevel(logging.ERROR)
    logging.getLogger("butfor").addHandler(errors)
    try:
        yield
    finally:
        logging.getLogger("butfor").removeHandler(errors)
    for record in errors.buffer:
        raise AssertionError(record.getMessage()) from (record.exc_info and record.exc_info[1])


def recorded_requests():
    """One record to a request, and one of each set of attributes."""
    requests = {}
    for signal, (decode, write) in _SIGNALS.items():
        for path in sorted(DATA.glob(f"golden/*/{signal}-*.pb")):
            for record in decode(path.read_bytes(), otlp.Encoding.PROTOBUF).records:
                names = tuple(getattr(record, "event", record).attributes)
                if names not in requests and len(names) < 40:
                    record.origin = replace(record.origin, resource={"service.name": "shop"})
                    requests[names] = to_protobuf.as_json(write([record]))
    return [request for request in requests.values() if len(request) < 6000]


def _own_requests():
    """With what no recorded framework sends: Butfor's attributes, and figures whose sums overflow."""
    most = 2**63 - 1
    run = Run(0, user="ann", order="a-1", prompt="3").guardrail("limit", "block")
    for _ in range(3):
        run.chat("big", (most, most), cached=most, first_ms=1e18, ms=10**12)
    action = {"butfor.kind": "action", "butfor.action.id": "a", "butfor.action.stage": "execute"}
    run.step("refund", action, error="failed").spans[-1].events = [("retry", {"after": [1, 0.5]})]
    for number, span in enumerate(run.spans, 1):
        span.trace_id, span.span_id, span.parent_id = "ab" * 16, f"{number:016x}", f"{number > 1:016x}"
    return [dumped(trace_request(run.spans))]


def _in_any_order(records):
    return sorted(orjson.dumps(record) for record in records)


class OtlpJson(Target):
    """What JSON gives, protobuf gives too. The engine keeps its row as it is, and its run is listed."""

    def __init__(self, stores, folder):
        super().__init__(stores, folder)
        self.seeds = recorded_requests() + _own_requests() * 10
        self.mutate = JsonMutator(map(json.loads, self.seeds)).mutate
        self._begin()

    def _begin(self):
        self._desk, self._rows, self._traces = Desk(self.stores), [], set()

    def check(self, data):
        signal = "logs" if b"resourceLogs" in data else "traces"
        decode, write = _SIGNALS[signal]
        try:
            records = decode(data, otlp.Encoding.JSON).records
        except (otlp.Malformed, otlp.TooLarge):
            return False
        if not any(name.encode() in data for name in ATTESTATIONS):
            again = decode(write(records).SerializeToString(), otlp.Encoding.PROTOBUF).records
            assert _in_any_order(again) == _in_any_order(records)
        for record in records if signal == "traces" else ():
            record.trace_id = f"{len(self._rows) + 1:032x}"
            self._traces.add(record.trace_id)
        preparer = self._desk.preparer
        with no_error_logged():
            prepare = preparer.span_rows if signal == "traces" else preparer.log_rows
            self._rows += prepare(self._desk.scope, records)
        if len(self._rows) >= _ROWS_IN_AN_INSERT:
            self.finish()
        return bool(records)

    def finish(self):
        desk, rows, traces = self._desk, self._rows, self._traces
        self._begin()
        self.stores.writer.write(desk.scope, rows).result()
        query = Query(self.stores.engine, desk.scope)
        stored = query.rows(f"SELECT {', '.join(COLUMNS[1:])} {query.spans()} ORDER BY received_ns")
        for row, kept_row in zip(rows, stored, strict=True):
            for sent, kept in zip(json.loads(b"[" + row), kept_row, strict=True):
                assert sent == (kept if type(kept) is type(sent) else json.loads(kept))
        with no_error_logged():
            list(desk.index.work(desk.scope))
        assert self.stores.runs.seen(desk.scope, traces).keys() == traces


def _left_of_a_value(field):
    return field.name + "order" * field.name.endswith(".") + (" ~" if field.name == "text" else " =")


def _values_for(field):
    by_type = {
        "number": ["0", "$0.5", "-1", "1e308", "1e-320"],
        "duration": ["2s", "0.0001ms", "999999999999w"],
        "time": ["2026-03-02", "9999-12-31", "0001-01-01T00:00+23:59", "-2h", "-999999999999w"],
    }
    return CHOICES.get(field.name) or by_type.get(field.type) or ["support", "0.5", "none", '"a-1 b"']


class Filters(Target):
    """A filter is refused at a place in it, or it and its negation divide the runs between them."""

    def __init__(self, stores, folder):
        super().__init__(stores, folder)
        self._desk = Desk(stores)
        runs = [Run(0).chat("big", (10, 5)), Run(1, "billing", error="failed", user="ann", order="a-1")]
        self._desk.record(*runs)
        self._runs = len(runs)
        self.seeds = [
            f"{_left_of_a_value(field)} {value}".encode()
            for field in FIELDS
            for value in _values_for(field)[:5]
        ]
        self._words = sorted({word for seed in self.seeds for word in seed.split(b" ", 2)})

    def mutate(self, data, random):
        other, words = random.choice(self.seeds), data.split(b" ")
        odd = quoted(random.choice(ODD_TEXTS).encode(errors="replace").decode()).encode()
        at = random.randrange(len(words))
        signs = [sign for sign, word in enumerate(words) if word in (b"=", b"~")] or [at]
        sign = random.choice(signs)

        def replaced(start, *new, count=1):
            return b" ".join([*words[:start], *new, *words[start + count :]])

        return random.choice(
            [
                *(data + b" and " + other, b"(%s or %s)" % (other, data), b"not " + data),
                replaced(sign, random.choice([b"!=", b"<", b"<=", b">", b">=", b"~", b"!~"])),
                replaced(
                    sign,
                    b"in (%s," % random.choice([odd, other.split()[-1]]),
                    *words[sign + 1 :][:1],
                    b")",
                    count=2,
                ),
                replaced(sign + 1, odd),
                replaced(at, random.choice(self._words)),
                mutate_bytes(data, random),
            ]
        )

    def check(self, data):
        text = data.decode(errors="surrogateescape")
        scope = replace(self._desk.scope, role="viewer") if len(data) % 4 == 0 else self._desk.scope
        try:
            chosen = self._desk.lists.filter(scope, Selection(filter=text))
        except FilterError as error:
            assert 0 <= error.position <= len(text) and str(error).encode()
            return False
        query = Query(self.stores.engine, scope)
        counts = ", ".join(f"countIf({condition(query, one)})" for one in (chosen, Not(chosen)))
        assert sum(query.rows(f"SELECT {counts} {query.runs()}")[0]) == self._runs
        return True


class Histories(Target):
    """A row is joined to the bytes that it was split from."""

    def __init__(self, stores, folder):
        super().__init__(stores, folder)
        flat = {f"m.{turn}.{part}": prose(turn, 1500) for turn in range(3) for part in ("role", "text")}
        said = [["said", turn, {"text": prose(turn, 3000)}] for turn in range(3)]
        documents = [
            {"log": None, "content": {"a": 1, **flat, "b": prose(9, 9000)}, "events": ["status"]},
            {"log": None, "content": {}, "events": ["", *said, ["gen_ai.evaluation.result", 1, {}]]},
            {"log": "gen_ai.user.message", "content": {"a": prose(1, 200)}, "events": [prose(2, 400)]},
        ]
        self.seeds = list(map(dumped, documents))
        self.mutate = JsonMutator(documents).mutate

    def check(self, data):
        row = None
        with suppress(ValueError):
            row = orjson.loads(data)
        match row:
            case {"log": str() | None as log, "content": dict(content), "events": [_, *events] as all_events}:
                if log is None and not all(map(_is_an_event, events)):
                    return False
            case _:
                return False
        whole = histories.Columns(*map(encode, ([["x"], [], [*content]], [*content.values()], all_events)))
        left, references = (splitter := histories.Splitter()).split(7, log, whole)
        groups = [splitter.passages[key] for key in histories.referred_to(references)]
        pieces = [splitter.passages[7, member] for group in groups for member in group.members]
        assert (histories.joined(left, pieces) if references else left) == whole
        assert all((passage.text + passage.ahead + passage.names).decode() for passage in pieces)
        return bool(references)


def _is_an_event(event):
    is_typed = isinstance(event, list) and [*map(type, event)] == [str, int, dict]
    return is_typed and 0 <= event[1] < 2**63
