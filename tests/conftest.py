import pytest
from support.server import RunningServer


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests that can tell their own data from that of others."""
    with RunningServer(tmp_path_factory.mktemp("shared")) as running:
        yield running


@pytest.fixture
def own_server(tmp_path):
    with RunningServer(tmp_path) as running:
        yield running
