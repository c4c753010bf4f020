import pytest
from support.cluster import RunningCluster
from support.people import hashing_quickly
from support.projects import ADMIN_KEY


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, judge):
    """Two processes with sign-in on. Each test makes a `Project` of its own in it."""
    settings = {"admin_key": ADMIN_KEY, "settle_seconds": 0, **judge.settings}
    with hashing_quickly(RunningCluster(tmp_path_factory.mktemp("cluster"), **settings)) as running:
        yield running
