"""Two sets of connections in this process stand for two processes."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from support.cluster import services
from support.removal import until

from butfor.server.api import in_cluster
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND
from butfor.server.privacy.purges import Purges
from butfor.server.store.cipher import Cipher
from butfor.server.store.cluster import arrival_clock, presence
from butfor.server.store.cluster.arrival_clock import SharedArrivalClock
from butfor.server.store.cluster.engine import ServerEngine
from butfor.server.store.cluster.peers import ClusterPeers
from butfor.server.store.cluster.postgres import connect
from butfor.server.store.cluster.records import PostgresRecords
from butfor.server.store.cluster.settings import ClusterSettings
from butfor.server.store.cursors import Cursors
from butfor.server.store.errors import StoreUnavailableError
from butfor.server.store.peers import ROWS

PROJECT = Scope("default", "admin")


@pytest.fixture(scope="module")
def url():
    """Of a database whose defaults do not suit Butfor."""
    with connect(url := services().postgres.new_database(), "test") as session:
        database = session.info.dbname
        session.execute(f"ALTER DATABASE {database} SET default_transaction_isolation = serializable")
    return url


@pytest.fixture
def pair(url):
    with closing(ClusterPeers(url)) as first, closing(ClusterPeers(url)) as second:
        yield first, second


def cut_off(process, by):
    ended = "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE application_name LIKE %s"
    by.coordination.rows(ended, f"butfor {process.id}%")


def test_a_write_is_seen_after_catching_up(url, pair):
    with ExitStack() as stack:
        records = [stack.enter_context(closing(PostgresRecords(url, Cipher(), peers))) for peers in pair]
        writer, reader = map(Cursors, records)
        for position in 1, 2:
            writer.set(PROJECT, "job", position)
            pair[1].catch_up()
            assert reader.get(PROJECT, "job") == position
    before = pair[1].version("prices")
    pair[0].announce("prices")
    pair[1].catch_up()
    assert pair[1].version("prices") == pair[0].version("prices") == before + 1
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda peers: peers.now_ns(), pair * 20))) == 40


def test_a_lock_excludes_and_one_that_is_lost_stops_writes(url, pair):
    first, second = pair
    with first.lock("any \0 name \ud800"):
        assert not second.lock("any \0 name \ud800").acquire(blocking=False)
    with closing(PostgresRecords(url, Cipher(), first)) as records, first.lock("ledger"):
        with first.lock("ledger"):
            assert not second.lock("ledger").acquire(blocking=False)
        assert not second.lock("ledger").acquire(blocking=False)
        cut_off(first, by=second)
        with second.lock("ledger"), pytest.raises(StoreUnavailableError, match="a lock was lost"):
            Cursors(records).set(PROJECT, "fenced", 1)
        assert Cursors(records).get(PROJECT, "fenced") == 0


def test_a_barrier_waits_for_what_another_process_has_begun(pair):
    first, second = pair
    noticed = threading.Event()
    second.on_change("policy", noticed.set)
    with second.underway("changes").change():
        assert not first.underway("changes").have_ended(0.3)
    first.announce("policy")
    assert first.underway("changes").have_ended(60)
    assert noticed.is_set()


def test_a_process_that_was_away_stores_nothing_until_it_has_caught_up(pair):
    away, other = pair
    noticed = threading.Event()
    away.on_change("tombstones", noticed.set)
    with closing(SharedArrivalClock(away, None, "")) as clock:
        with away.underway(ROWS).change():
            other.announce("tombstones")
            cut_off(away, by=other)
            until(lambda: other.is_alive(away.id) and noticed.is_set(), bool)
            with pytest.raises(StoreUnavailableError, match="is lost"), clock.turn({"late": 0}):
                pytest.fail("rows that no barrier had waited for were given times")
        assert other.underway(ROWS).have_ended(60)
        with clock.turn({"late": 0}) as turn:
            pass
        assert clock.committed_through("late") == turn.first_ns


def test_a_request_does_not_wait_long_for_a_store_that_hangs(pair, monkeypatch):
    monkeypatch.setattr(in_cluster, "_PATIENCE_SECONDS", 0.05)
    process = SimpleNamespace(stores=SimpleNamespace(peers=pair[0]), roles={"web"})

    async def ask():
        with pair[1].coordination.transaction() as session:
            session.execute("LOCK cluster_topics")
            return await in_cluster.obstacle_in_cluster(process, "web")

    assert asyncio.run(ask()) == (503, "The record store does not answer.")


def test_a_purge_is_begun_anew_only_after_a_round_of_its_erasure_or_of_another_process(pair):
    ours, theirs = map(Purges, pair)
    ours.of(PROJECT).update(first="waiting", second="waiting")
    ours.note_round(PROJECT, "second")
    theirs.note_round(Scope("other", "admin"), "third")
    pair[0].catch_up()
    assert ours.of(PROJECT) == {"first": "waiting"}
    theirs.note_round(PROJECT, "first")
    pair[0].catch_up()
    assert ours.of(PROJECT) == {}


def test_work_is_shared_out_and_a_silent_worker_loses_its_own(pair, monkeypatch):
    first, second = pair
    work = [f"job {number}" for number in range(40)]
    assert not any(map(first.is_mine, work))
    for peers in pair:
        peers.begin_working()
    shares = until(
        lambda: [set(filter(peers.is_mine, work)) for peers in pair],
        lambda shares: all(shares) and not shares[0] & shares[1],
    )
    assert shares[0] | shares[1] == set(work)

    hanging, goes_on = threading.Event(), threading.Event()
    second.report("hang", lambda: hanging.set() or goes_on.wait())
    hanging.wait()
    with second.lock("ledger"):
        monkeypatch.setattr(presence, "SILENCE_SECONDS", 2)
        with first.lock("ledger"):
            until(lambda: all(map(first.is_mine, work)), bool)
            assert not first.is_alive(second.id)
    monkeypatch.undo()
    goes_on.set()
    until(lambda: first.is_alive(second.id), bool)


def test_the_watermark_waits_for_an_earlier_insert_until_it_can_no_longer_land(pair, monkeypatch):
    monkeypatch.setattr(arrival_clock, "_TO_BEGIN_NS", SECOND // 2)
    stores = services().clickhouse.new_database()
    with ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        stack.callback(services().clickhouse.drop_database, stores)
        engine = stack.enter_context(closing(ServerEngine(ClusterSettings(**stores), pair[0])))
        slow, quick = (stack.enter_context(closing(SharedArrivalClock(one, engine, ""))) for one in pair)

        def commit():
            with quick.turn({"shop": 0, "bank": 2}) as turn:
                return turn.first_ns

        with slow.turn({"shop": 9}) as earlier:
            later = pool.submit(commit)
            until(lambda: pair[0].coordination.rows("SELECT FROM cluster_commits WHERE is_over"), bool)
            assert (later.done(), quick.committed_through("shop")) == (False, 0)
            pair[0].close()
            first_ns = later.result()
            with pytest.raises(StoreUnavailableError):
                engine.insert("spans", ["project"], b'["shop"]', earlier.fence)
        assert first_ns > earlier.first_ns + 9
        assert [quick.committed_through(project) for project in ("shop", "bank")] == [first_ns, first_ns + 2]
        assert engine.rows("SELECT count() FROM spans", {})[0][0] == 0
        with pytest.raises(StoreUnavailableError), slow.turn({"shop": 0}):
            pytest.fail("a process that has left was given times")
