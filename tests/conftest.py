import gc
from functools import cache

import pytest
import typer.testing
from support.judge import ScriptedJudge
from support.people import hashing_quickly
from support.projects import ADMIN_KEY
from support.server import ON_A_CLUSTER, RunningServer

_GROUP_OF = {
    **dict.fromkeys(("browser", "cluster", "demo"), "first"),
    **dict.fromkeys(("analysis", "assembly", "dialects", "otlp", "redaction"), "first"),
    **dict.fromkeys(("access", "attestation", "capture", "end_to_end", "ledger", "frameworks"), "second"),
    **dict.fromkeys(("people", "privacy", "reconciliation", "sdk", "operations", "packaging"), "second"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Three fixed groups run side by side, so that each test always follows the same others."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_GROUP_OF.get(item.nodeid.split("/")[1], "third")))
        if ON_A_CLUSTER and item.get_closest_marker("embedded"):
            item.add_marker(pytest.mark.skip(reason="it is about a data folder"))


def pytest_collection_finish():
    gc.freeze()
    # Typer would build every command anew for each that a test runs.
    typer.testing._get_command = cache(typer.testing._get_command)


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


@pytest.fixture(scope="session")
def unsettled_server(tmp_path_factory):
    """It explains a task only when asked. For tests that send hundreds of runs and need no incidents."""
    with RunningServer(tmp_path_factory.mktemp("unsettled"), settle_seconds=3600) as running:
        yield running


@pytest.fixture
def own_server(tmp_path):
    with RunningServer(tmp_path) as running:
        yield running
