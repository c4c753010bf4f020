import pytest
from feedback.store import Store
from support.projects import ADMIN_KEY
from support.server import RunningServer


@pytest.fixture(scope="session")
def closed_server(tmp_path_factory):
    with RunningServer(tmp_path_factory.mktemp("feedback"), admin_key=ADMIN_KEY, settle_seconds=0) as running:
        yield running


@pytest.fixture
def store(closed_server):
    return Store(closed_server)
