"""The reads that spare a long table, and giving one up, on two real shards."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from cluster.test_clickhouse import Shards, until
from store.test_long_tables import (  # noqa: F401
    PROJECT,
    as_if_long,
    firsts,
    runs,
    test_a_common_word_gives_each_trace_once_by_its_first_match,
    test_a_metric_skips_old_parts_and_counts_no_replaced_row,
    test_pages_hold_the_latest_row_of_each_run_once,
    test_spans_are_counted_once,
    test_the_nearest_runs_are_those_of_the_whole_table,
)
from support.cluster import services

from butfor.server.store.askers import Asker, AskerLeft, asked_by
from butfor.server.store.query import Query
from butfor.server.store.runs import RunStore
from butfor.server.store.search import SpanSearch
from butfor.server.store.spans import SpanStore


@pytest.fixture(scope="module")
def stores():
    clickhouse = services().clickhouse
    shards = Shards(clickhouse)
    shards.on_each("SYSTEM STOP MERGES runs")
    with closing(shards.engine) as engine:
        parts = {"runs": RunStore(engine), "search": SpanSearch(engine), "spans": SpanStore(engine, None)}
        yield SimpleNamespace(shards=shards, engine=engine, **parts)
    clickhouse.drop_database(shards.settings)


def test_a_query_whose_asker_leaves_ends_on_every_shard(stores):
    asker, query = Asker(), Query(stores.engine, PROJECT)
    on_every_shard = f"cluster({query.text(stores.shards.settings['clickhouse_cluster'])}, numbers(2900))"
    slowly = f"SELECT count() FROM {on_every_shard} WHERE NOT sleepEachRow(0.02) SETTINGS max_block_size = 1"

    def read():
        with asked_by(asker):
            query.rows(slowly)

    def running():
        sql = "SELECT count() FROM system.processes WHERE Settings['log_comment'] != ''"
        return [int(count) for ((count,),) in stores.shards.on_each(sql)]

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        until(lambda: all(running()) or reading.done())
        asker.leave()
        assert isinstance(reading.exception(40), AskerLeft)
    until(lambda: not any(running()))
