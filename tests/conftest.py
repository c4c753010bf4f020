import pytest
from support.judge import ScriptedJudge
from support.people import hashing_quickly
from support.projects import ADMIN_KEY
from support.server import RunningServer

_FIRST_HALF = tuple(
    f"tests/{name}/" for name in ("browser", "capture", "demo", "frameworks", "packaging", "privacy")
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Two fixed halves run side by side, so that each test always follows the same others."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("first" if item.nodeid.startswith(_FIRST_HALF) else "second"))


@pytest.fixture(scope="session")
def judge():
    with ScriptedJudge() as scripted:
        yield scripted


@pytest.fixture(scope="session")
def guarded_server(tmp_path_factory, judge):
    """With sign-in on. Each test makes a `Project` of its own in it."""
    folder = tmp_path_factory.mktemp("guarded")
    running = RunningServer(folder, admin_key=ADMIN_KEY, settle_seconds=0, **judge.settings)
    with hashing_quickly(running):
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory, judge):
    """One server for all tests that can tell their own data from that of others."""
    with RunningServer(tmp_path_factory.mktemp("shared"), **judge.settings) as running:
        yield running


@pytest.fixture
def own_server(tmp_path):
    with RunningServer(tmp_path) as running:
        yield running
