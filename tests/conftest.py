import gc
from functools import cache

import pytest
import typer.testing
from support.groups import Groups
from support.judge import ScriptedJudge
from support.past_projects import note_new_test
from support.people import hashing_quickly
from support.projects import ADMIN_KEY
from support.server import ON_A_CLUSTER, RunningServer


def pytest_configure(config):
    config.pluginmanager.register(Groups())
    # Typer would build every command anew for each that a test runs.
    typer.testing._get_command = cache(typer.testing._get_command)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is collected stays, so a search for garbage in it is lost time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    for item in items:
        if ON_A_CLUSTER and item.get_closest_marker("embedded"):
            item.add_marker(pytest.mark.skip(reason="it is about a data folder"))


def pytest_runtest_logstart():
    note_new_test()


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
