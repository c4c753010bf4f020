import csv
import io
import json
import random
import stat
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest import mock

import pytest
from pyarrow import parquet

from butfor.files import whole_file
from butfor.server.exports import batches, service
from butfor.server.exports.formats import pieces
from butfor.server.exports.table import Table
from butfor.server.model.scope import Scope
from butfor.server.store.run_walk import Walked

COLUMNS = {"said": "text", "n": "integer", "x": "number", "is": "flag", "at": "time"}
COLUMNS |= {"tools": "texts", "keys": "text_map", "scores": "number_map", "input": "json"}
NOON = datetime(2030, 1, 2, 12, tzinfo=UTC)
FULL = ('=1+1,"é"\n', 2**53 + 1, -0.5, False, NOON, ["a"], {"order": "7"}, {"tone": -1.0}, {"id": 2**70})
BLANK = (None,) * len(COLUMNS)


def file_of(format, *rows):
    return b"".join(pieces(Table(COLUMNS, iter([[], *([row] for row in rows)])), format))


def test_csv_guards_texts_and_leaves_numbers_alone():
    heading, full, blank = csv.reader(
        io.StringIO(file_of("csv", FULL, BLANK).decode("utf-8-sig"), newline="")
    )
    assert heading == list(COLUMNS)
    assert full[:5] == ["'" + FULL[0], str(2**53 + 1), "-0.5", "false", "2030-01-02T12:00:00.000000Z"]
    assert list(map(json.loads, full[5:])) == list(FULL[5:])
    assert set(blank) == {""}


def test_json_lines_are_exact():
    full, blank = map(json.loads, file_of("jsonl", FULL, BLANK).splitlines())
    assert full == dict(zip(COLUMNS, FULL, strict=True)) | {"at": "2030-01-02T12:00:00.000000Z"}
    assert blank == dict.fromkeys(COLUMNS)


def test_parquet_has_real_types():
    full, blank = parquet.read_table(io.BytesIO(file_of("parquet", FULL, BLANK))).to_pylist(
        maps_as_pydicts="strict"
    )
    assert full == dict(zip(COLUMNS, FULL, strict=True)) | {"input": f'{{"id":{2**70}}}'}
    assert blank == dict.fromkeys(COLUMNS)


def test_a_file_without_rows_still_has_its_columns():
    assert file_of("csv").decode("utf-8-sig").splitlines() == [",".join(f'"{name}"' for name in COLUMNS)]
    assert file_of("jsonl") == b""
    empty, filled = (parquet.read_table(io.BytesIO(file_of("parquet", *rows))) for rows in ((), (FULL,)))
    assert (empty.num_rows, empty.schema) == (0, filled.schema)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_bytes_leave_before_the_last_row_is_read(format):
    texts = [random.Random(seed).randbytes(2**19).hex() for seed in range(12)]
    unread = iter([[(text,)] for text in texts])
    made = pieces(Table({"said": "text"}, unread), format)
    early = b""
    while len(early) < 2**20:
        early += next(made)
    assert unread.__length_hint__() > 0
    if format == "parquet":
        assert parquet.read_table(io.BytesIO(early + b"".join(made)))["said"].to_pylist() == texts


def sizes_of_batches(spans_of_runs, bytes_a_span):
    sized = batches.Batches(Walked(0, str(spans), spans) for spans in spans_of_runs)
    for batch in sized:
        yield (spans := sum(map(int, batch)))
        sized.weigh(spans * bytes_a_span)


def test_batches_grow_for_light_spans_and_shrink_for_heavy_ones():
    assert list(sizes_of_batches([10] * 600, 100)) == [50, 200, 800, 2000, 2000, 950]
    assert list(sizes_of_batches([2] * 29, 2**20)) == [50, 4, 4]
    assert list(sizes_of_batches([1, 9000, 1], 2**30)) == [1, 9000, 1]


def test_a_file_that_is_replaced_keeps_its_mode_and_its_link(tmp_path):
    (private := tmp_path / "runs.csv").touch(0o600)
    (link := tmp_path / "latest.csv").symlink_to(private)
    with whole_file(link) as file:
        file.write(b"new")
    assert (private.read_bytes(), stat.S_IMODE(private.stat().st_mode), link.is_symlink()) == (
        b"new",
        0o600,
        True,
    )


def test_a_client_that_has_paused_does_not_get_the_runs_that_were_erased_meanwhile(monkeypatch):
    stored, now = [str(number) for number in range(600)], [0]
    monkeypatch.setattr(service, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(service.runs, "run_row", lambda row, *_: row.trace_id)

    def page(scope, chosen, order, after, limit, all_traffic):
        later = [key for key in stored if after is None or int(key) > after]
        return [(int(key), SimpleNamespace(trace_id=key)) for key in later[:limit]]

    parts = mock.MagicMock()
    parts.stores.runs.page = page
    parts.run_lists.listed = lambda _, rows: rows
    made = service.Exports(parts, None)._run_batches(Scope("default", "admin"), None, all_traffic=False)
    assert next(made) == stored[:250]
    del stored[250:590]
    now[0] += 60
    assert list(made) == [stored[250:]]
