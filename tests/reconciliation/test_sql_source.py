"""The same lookups on a real SQLite file and a real PostgreSQL server."""

import pytest
from sqlalchemy import create_engine, text
from support.server import RunningServer

from butfor.reconcilers.work import MAX_RECORDS
from butfor.server.analysis.graph.postcondition import judge
from butfor.server.model.task import Expectation, Observation
from reconciliation.world import observed, refund

BY_ORDER = "SELECT order_id, cents FROM refunds WHERE order_id = :order_id"
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :last) "


def file(query, url="${SHOP_URL}", timeout=20):
    source = f'[sources.shop]\nkind = "sql"\nurl = "{url}"\ntimeout = {timeout}\n'
    return f'{source}[actions.refund]\nsource = "shop"\nquery = """{query}"""\n'


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/shop 1.db"
    if request.param == "postgresql":
        port = request.getfixturevalue("postgres")
        url = f"postgresql+psycopg://owner:owner-password@127.0.0.1:{port}/postgres"
    monkeypatch.setenv("SHOP_URL", url.replace("+psycopg", ""))
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text("DROP TABLE IF EXISTS refunds"))
        connection.execute(text("CREATE TABLE refunds (order_id TEXT, cents INTEGER)"))
        connection.execute(text("INSERT INTO refunds VALUES ('A-1', 100), ('A-1', 100), ('O''Hara %', 5)"))
        yield connection
    engine.dispose()


only_postgres = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


@pytest.mark.parametrize(("order", "count"), [("A-1", 2), ("O'Hara %", 1), ("A-2", 0), ("x' OR '1'='1", 0)])
def test_a_value_is_only_ever_a_value(database, look_up, order, count):
    assert [record["order_id"] for record in look_up(file(BY_ORDER), order_id=order).records] == [
        order
    ] * count


def test_a_list_fills_an_in(database, look_up):
    query = "-- all of them\nSELECT cents FROM refunds WHERE order_id IN :orders AND order_id LIKE '%a%';"
    assert {"cents": 5} in look_up(file(query), orders=["O'Hara %", "A-9"]).records
    assert "is a list" in look_up(file(BY_ORDER), order_id=["A-1"])


def test_the_database_refuses_a_write(database, look_up):
    delete = "DELETE FROM refunds WHERE order_id = :order_id RETURNING cents"
    is_sqlite = database.dialect.name == "sqlite"
    query = f"WITH one AS (SELECT 1) {delete}" if is_sqlite else f"WITH gone AS ({delete}) SELECT * FROM gone"
    assert look_up(file(query), order_id="A-1").startswith("shop could not be read")
    assert database.scalar(text("SELECT count(*) FROM refunds")) == 3


@only_postgres
def test_the_transaction_is_read_only(database, look_up):
    found = look_up(file("SELECT current_setting(:name) AS setting"), name="transaction_read_only")
    assert found.records == [{"setting": "on"}]


def test_the_database_stops_a_slow_query(database, look_up):
    error = look_up(file(f"{COUNTING} SELECT count(*) FROM n", timeout=2), last=2_000_000_000)
    assert "interrupted" in error or "statement timeout" in error


@pytest.mark.parametrize(
    ("rows", "truncated"), [(MAX_RECORDS, False), (MAX_RECORDS + 1, True), (10**9, True)]
)
def test_records_beyond_the_limit_are_not_fetched(database, look_up, rows, truncated):
    found = look_up(file(f"{COUNTING} SELECT i FROM n"), last=rows)
    assert (len(found.records), found.truncated) == (MAX_RECORDS, truncated)


def test_a_wrong_query_is_an_error_and_not_an_absence(database, look_up, declare):
    assert "amount" in look_up(file(BY_ORDER.replace("cents", "amount")), order_id="A-1")
    assert "same name" in look_up(file(BY_ORDER.replace("cents", "order_id")), order_id="A-1")
    sound = declare(file(BY_ORDER))
    assert sound.source.probe(sound.lookup) == "the query takes order_id and returns order_id, cents"


@only_postgres
def test_the_databases_own_types_equal_what_json_says(database, look_up):
    query = """SELECT CAST(:amount AS numeric(10, 2)) AS amount, 12345678901234567890.12 AS long,
        true AS paid, date '2026-03-01' AS day, timestamptz '2026-03-01 13:00+01' AS at,
        decode('cafe', 'hex') AS raw, uuid 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' AS id,
        jsonb_build_object('a', 1) AS more, ARRAY[1, 2] AS ids"""
    expected = {
        "amount": 84.5,
        "long": "12345678901234567890.12",
        "paid": True,
        "day": "2026-03-01",
        "raw": "CAFE",
    }
    expected |= {"at": "2026-03-01T12:00:00Z", "id": "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "more": {"a": 1}}
    records = look_up(file(query), amount="84.50").records
    expectation = Expectation(expected | {"ids": [1, 2]}, 1, "records[0].amount > 84")
    judgement = judge(expectation, Observation("a", "shop", records, 0), None)
    assert (judgement.state, judgement.differences) == ("confirmed", [])


@only_postgres
def test_an_error_holds_no_value_of_the_action(database, look_up):
    error = look_up(file("SELECT * FROM refunds WHERE cents = :cents"), cents="ann@example.com")
    assert error == 'shop could not be read: invalid input syntax for type integer: "[value]".'


@pytest.mark.parametrize("url", ["${SHOP_URL}", "postgresql://${LOGIN}:${PASSWORD}@127.0.0.1:PORT/postgres"])
def test_an_error_holds_no_credential(postgres, look_up, monkeypatch, url):
    monkeypatch.setenv("SHOP_URL", f"postgresql://reader7:s3cr%2Ft@127.0.0.1:{postgres}/postgres")
    monkeypatch.setenv("LOGIN", "reader7")
    monkeypatch.setenv("PASSWORD", "s3cr/t@:")
    error = look_up(file(BY_ORDER, url.replace("PORT", str(postgres))), order_id="A-1")
    assert "password authentication failed" in error
    assert "reader7" not in error
    assert "s3cr" not in error


@only_postgres
def test_the_server_finds_a_duplicate_and_keeps_no_credential(database, tmp_path):
    (reconcilers := tmp_path / "reconcilers.toml").write_text(file(BY_ORDER))
    with RunningServer(tmp_path, reconcilers=reconcilers) as server:
        server.send(*(run := refund("A-1", 100)).spans())
        assert observed(server, run)["final_state"] == "duplicated"
    assert [
        path for path in tmp_path.rglob("*") if path.is_file() and b"owner-password" in path.read_bytes()
    ] == []
