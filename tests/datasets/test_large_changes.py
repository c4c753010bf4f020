import pytest
from sqlalchemy import func, select

from butfor.datasets import Case
from butfor.server.evaluation.datasets import draft
from butfor.server.evaluation.datasets.changes import DatasetWriter
from butfor.server.evaluation.datasets.rows import row_of
from butfor.server.evaluation.datasets.store import DatasetStore
from butfor.server.model.scope import Scope
from butfor.server.store.cipher import Cipher
from butfor.server.store.records import Records
from butfor.server.store.subjects import Subjects
from butfor.server.store.tables.datasets import dataset_cases

SCOPE = Scope("default", "admin")


def test_a_large_change_lets_others_write_and_is_seen_whole_or_not_at_all(tmp_path, monkeypatch):
    records = Records(tmp_path / "records.sqlite", Cipher())
    subjects, writer = Subjects(records), DatasetWriter(records)
    store, seen_in_pauses = DatasetStore(records, subjects), []

    def inputs():
        return {
            case.id: case.input for page in store.pages(SCOPE, store.get(SCOPE, "faq", None)) for case in page
        }

    def replace(cases, error=None):
        with writer.changing(SCOPE, "faq", "import", may_create=True) as version:
            version.put([row_of(subjects, SCOPE, Case(*case)) for case in cases.items()], replace_all=True)
            if error:
                raise error

    def pause(_):
        writer.describe(SCOPE, "faq", "Written meanwhile")
        seen_in_pauses.append(inputs())

    replace(first := {"a": 1, "b": 2, "c": 3})
    monkeypatch.setattr(draft, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(draft, "_TURN_SECONDS", -1)
    monkeypatch.setattr("butfor.server.store.records.sleep", pause)
    with pytest.raises(OSError, match="No space"):
        replace({"a": 10, "d": 4, "e": 5}, OSError("No space"))
    assert inputs() == first
    replace(second := {"b": 2, "c": 30, "f": 6})
    assert (inputs(), seen_in_pauses) == (second, [first] * 4)
    with records.reading() as connection:
        assert connection.scalar(select(func.count()).select_from(dataset_cases)) == 5
    records.close()
