"""PostgreSQL gives the answers that SQLite does."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select
from support.cluster import services
from support.revisions import become_a_later_butfor

from butfor.server.ledger.tree import raw
from butfor.server.migrating import records as copying
from butfor.server.model.scope import Scope
from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster.coordination import Coordination
from butfor.server.store.cluster.dialect import records_engine
from butfor.server.store.cluster.postgres import connect
from butfor.server.store.cluster.records import PostgresRecords
from butfor.server.store.errors import StoreUnavailableError, UnusableFolderError
from butfor.server.store.formats import FORMAT, REVISION
from butfor.server.store.peers import Peers
from butfor.server.store.records import Records, migrate
from butfor.server.store.tables import cursors, journal, metadata, prices, reviews, tool_effects
from butfor.server.store.tables.ledger import salts

SCOPE = Scope("default", "admin")
TEXTS = ["", "\0", "\0\x01", "\x01", "\x01\x01", "\x01\x02", "B", "\\000", "_", "a", "a\0b", "é", "😀"]


class Told(Peers):
    def __init__(self):
        super().__init__()
        self.commits = []

    def before_commit(self, connection, table_names):
        self.commits.append(set(table_names))


def opened(url):
    return PostgresRecords(url, Cipher(), Told())


@pytest.fixture(scope="module")
def url():
    return services().postgres.new_database()


@pytest.fixture
def postgres(url):
    with closing(opened(url)) as records:
        copying.clear_records(records)
    with closing(opened(url)) as records:
        yield records


@pytest.fixture
def sqlite(tmp_path):
    with closing(Records(tmp_path / "records.sqlite", Cipher())) as records:
        yield records


def write_entries(records):
    entry = {"project": "default", "at_ns": 2**58, "kind": "access", "actor": "", "action": ""}
    entries = [
        entry | {"sequence": 2**40 + n, "target": text, "facts": {"odd": [text, "\ud800"], "n": 2**40 + n}}
        for n, text in enumerate(TEXTS)
    ]
    with records.writing() as connection:
        connection.execute(journal.insert(), entries)
    return entries


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_any_text_and_number_is_kept_found_and_ordered_alike(store, request):
    records = request.getfixturevalue(store)
    for text in [*reversed(TEXTS), *TEXTS]:
        records.put(SCOPE, tool_effects, {"tool": text, "effect": text * 2})
    entries = write_entries(records)

    assert [row.tool for row in records.rows(SCOPE, tool_effects)] == TEXTS
    for text in TEXTS:
        assert records.rows(SCOPE, tool_effects, tool_effects.c.tool == text) == [("default", text, text * 2)]
    assert [row._asdict() for row in records.rows(SCOPE, journal)] == entries
    with records.reading() as connection:
        read = select(raw(journal.c.target), journal.c.facts["n"].as_integer()).order_by(journal.c.sequence)
        assert connection.execute(read).all() == [
            (one["target"].encode(), one["sequence"]) for one in entries
        ]
        among_many = journal.c.sequence.in_(range(2**40 + 1, 2**40 + (70_000 if store == "postgres" else 99)))
        total = connection.scalar(select(func.sum(journal.c.at_ns)).where(among_many))
    assert (total, type(total)) == (12 * 2**58, int)


def test_writers_of_several_processes_take_turns_and_tell_what_they_changed(postgres, url):
    def count(records):
        for _ in range(20):
            with records.writing() as connection:
                position = connection.scalar(select(cursors.c.position))
                connection.execute(cursors.update().values(position=position + 1))
                connection.execute(prices.delete())

    postgres.put(SCOPE, cursors, {"name": "shared", "position": 0})
    with closing(opened(url)) as other, ThreadPoolExecutor() as pool, postgres.reading_one_moment() as then:
        assert then.scalar(select(cursors.c.position)) == 0
        list(pool.map(count, [postgres, other] * 2))
        assert then.scalar(select(cursors.c.position)) == 0
    assert postgres.rows(SCOPE, cursors)[0].position == 80
    assert other.peers.commits == [{"cursors"}] * 40

    with pytest.raises(OSError, match="No space"), postgres.writing() as connection:
        connection.execute(cursors.delete())
        postgres.give_way(connection)
        connection.execute(tool_effects.insert().values(project="default", tool="pay", effect="write"))
        raise OSError("No space")
    assert postgres.peers.commits[41:] == [{"cursors"}]
    assert postgres.rows(SCOPE, cursors) == postgres.rows(SCOPE, tool_effects) == []


def test_errors_and_statistics_show_no_value_and_a_lost_connection_is_replaced(postgres, url):
    review = {"project": "default", "trace_id": "hidden", "outcome": "", "reviewed_ns": 0, "actor": ""}
    with pytest.raises(StoreUnavailableError) as refused, postgres.writing() as connection:
        connection.execute(reviews.insert(), [review, review])
    assert str(refused.value) == "The record store failed: UniqueViolation in pk_reviews (SQLSTATE 23505)"
    assert refused.value.__suppress_context__

    for wrong in "hidden", "hid@den", "hid/den", "hid%den":
        with pytest.raises(UnusableFolderError) as refused:
            opened(url.replace("owner-password", wrong))
        assert "hid" not in str(refused.value) and "den" not in str(refused.value)

    for number in range(3):
        postgres.put(SCOPE, salts, {"source": "", "number": number, "position": 0, "secret": b"hidden"})
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute("ANALYZE ledger_salts")
        sampled = owner.execute("SELECT attname FROM pg_stats WHERE tablename = 'ledger_salts'").fetchall()
        ending = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = %s"
        assert owner.execute(ending, [f"butfor {postgres.peers.id}"]).fetchall() == [(True,)]
    assert {name for (name,) in sampled} == {"project", "source", "number", "position"}
    assert len(postgres.rows(SCOPE, salts)) == 3


def test_the_revisions_build_the_tables_and_processes_that_start_together_upgrade_once(monkeypatch, tmp_path):
    url = services().postgres.new_database()
    engine = records_engine(lambda: connect(url, "older"))
    with engine.connect() as connection:
        migrate(connection)
        context = MigrationContext.configure(connection, opts={"compare_type": False})
        assert compare_metadata(context, metadata) == []
        opened(url).close()
        with monkeypatch.context() as patching, ThreadPoolExecutor() as pool:
            become_a_later_butfor(patching, tmp_path / "later")
            for records in pool.map(opened, [url] * 3):
                records.close()
        assert connection.exec_driver_sql("SELECT id FROM later").all() == [("default",)]
    engine.dispose()
    for opening in opened, lambda url: Coordination(url, "older"):
        with pytest.raises(UnusableFolderError, match=f"from a newer Butfor.* up to revision {REVISION}"):
            opening(url)


def test_a_cluster_is_stamped_and_a_newer_one_is_refused_before_any_table_is_made():
    url = services().postgres.new_database()
    first = Coordination(url, "first")
    assert json.loads(first.fact("format"))["format"] == FORMAT
    first.set_fact("format", newer := b'{"format": 99, "version": "7.1.0"}')
    with first.session() as session:
        session.execute("DROP TABLE cluster_topics")
    with pytest.raises(UnusableFolderError, match=rf"format 99, .*\(7.1.0\).* up to format {FORMAT}"):
        Coordination(url, "older")
    assert (first.fact("format"), first.rows("SELECT to_regclass('cluster_topics')")) == (newer, [(None,)])
    first.close_idle()


def test_a_copy_that_is_broken_off_after_each_transaction_gives_every_row_once(sqlite, postgres, monkeypatch):
    monkeypatch.setattr(copying, "_ROWS_AT_ONCE", 9)
    write_entries(sqlite)
    for text in TEXTS:
        sqlite.put(SCOPE, salts, {"source": text, "number": 1, "position": 2, "secret": text.encode()})
    copied = list(iter(lambda: next(copying.copy_records(sqlite, postgres), None), None))

    assert copied == [9, 4, 9, 4]
    assert copying.count_records(postgres) == copying.count_records(sqlite)
    for table in journal, salts:
        assert postgres.rows(SCOPE, table) == sqlite.rows(SCOPE, table)
