import time

from butfor.server.model.scope import Scope
from butfor.server.store.cipher import Cipher
from butfor.server.store.feedback import FeedbackStore
from butfor.server.store.records import Records
from butfor.server.store.subjects import Subjects
from butfor.server.store.tables.feedback import feedback

SCOPE, HOUR = Scope("default", "admin"), 3600 * 10**9


def left_after(tidy, folder, **rows):
    records = Records(folder / "records.sqlite", Cipher())
    blank = {one.name: "" for one in feedback.c if not one.nullable} | {"given_ns": 0, "received_ns": 0}
    for name, row in rows.items():
        records.put(SCOPE, feedback, blank | row | {"id": name})
    tidy(FeedbackStore(records, Subjects(records)))
    left = {row.id for row in records.rows(SCOPE, feedback)}
    records.close()
    return left


def test_feedback_whose_run_has_not_come_in_a_day_is_dropped(tmp_path):
    now = time.time_ns()
    assert left_after(
        lambda store: store.drop_unclaimed(SCOPE),
        tmp_path,
        overdue={"received_ns": now - 25 * HOUR},
        waiting={"received_ns": now - 23 * HOUR},
        placed={"received_ns": now - 25 * HOUR, "run_start_ns": 1},
    ) == {"waiting", "placed"}


def test_an_erasure_spares_feedback_on_held_runs_and_on_later_ones(tmp_path):
    assert left_after(
        lambda store: store.erase(SCOPE, ["ann"], "", [], 100, ["disputed"]),
        tmp_path,
        earlier={"subject": "ann", "given_ns": 50, "run_start_ns": 40},
        on_an_earlier_run={"subject": "ann", "given_ns": 150, "run_start_ns": 40},
        held={"subject": "ann", "given_ns": 50, "run_start_ns": 40, "trace_id": "disputed"},
        later={"subject": "ann", "given_ns": 150, "run_start_ns": 140},
        anothers={"subject": "bob", "given_ns": 50, "run_start_ns": 40},
    ) == {"held", "later", "anothers"}
