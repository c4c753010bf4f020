import pytest
from support.projects import ADMIN_KEY, Project
from support.server import RunningServer


@pytest.fixture(scope="package")
def closed_server(tmp_path_factory, judge):
    """It explains a task only when asked, and so has no incidents."""
    folder = tmp_path_factory.mktemp("closed")
    with RunningServer(folder, admin_key=ADMIN_KEY, settle_seconds=3600, **judge.settings) as running:
        yield running


@pytest.fixture
def project(closed_server):
    return Project(closed_server)
