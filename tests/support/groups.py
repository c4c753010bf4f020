"""With `-n 3`, each process collects and runs fixed folders, so a test always follows the same others."""

from pathlib import Path

import pytest
from xdist.scheduler import EachScheduling

_TESTS = Path(__file__).parents[1]
# The third process has the rest.
_FOLDERS = (
    "analysis assembly browser cluster demo dialects impact otlp redaction",
    "access attestation capture end_to_end frameworks ledger operations packaging people privacy "
    "reconciliation sdk",
)
_GROUP_OF = {folder: group for group, folders in enumerate(_FOLDERS) for folder in folders.split()}


def _folder(path):
    return path.relative_to(_TESTS).parts[0] if _TESTS in path.parents else None


def _is_anothers(config, path):
    if not (worker := getattr(config, "workerinput", None)):
        return False
    group = _GROUP_OF.get(_folder(path), len(_FOLDERS))
    return worker["workerid"] != f"gw{group % worker['workercount']}"


class _OwnTests(EachScheduling):
    """The other schedulers have every process collect every test, which takes each half a minute."""

    def add_node_collection(self, *arguments):
        super().add_node_collection(*arguments)
        session = self.config.pluginmanager.get_plugin("session")
        session.testscollected = sum(map(len, self.node2collection.values()))


class Groups:
    def pytest_configure(self, config):
        config.option.maxworkerrestart = "0"  # a new process would have another's number

    def pytest_xdist_make_scheduler(self, config, log):
        return _OwnTests(config, log)

    def pytest_ignore_collect(self, collection_path, config):
        return True if collection_path.parent == _TESTS and _is_anothers(config, collection_path) else None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config, items):
        """Files that are named are collected anyway. A cluster's servers work until the end, so go last."""
        own = (item for item in items if not _is_anothers(config, item.path))
        items[:] = sorted(own, key=lambda item: _folder(item.path) == "cluster")
