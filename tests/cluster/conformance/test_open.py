"""Tests of the embedded server, run once more against a cluster without sign-in."""

import pytest
from datasets.conftest import client, datasets, name
from datasets.test_versions import (
    test_an_import_is_all_or_nothing_and_does_not_double,
    test_changes_made_at_once_are_all_kept,
    test_each_change_is_a_version_and_each_version_stays,
)
from server.test_lists import *
from server.test_memory_history import *
from server.test_receiving import (
    test_a_log_record_counts_once_and_may_come_before_its_span,
    test_a_secret_goes_wherever_it_lies_in_a_batch,
    test_the_stock_grpc_exporter,
    test_the_stock_http_exporter,
)
from server.test_tasks import *
from server.test_traces import *
from support.cluster import RunningCluster


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with RunningCluster(tmp_path_factory.mktemp("open"), settle_seconds=3600) as running:
        yield running
