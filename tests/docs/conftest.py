import os
import sys

import pytest
from docs.reader import Reader
from support.projects import ADMIN_KEY
from support.server import RunningServer

import butfor


@pytest.fixture(scope="package")
def manuals_server(tmp_path_factory, judge):
    """Not the one that other folders share, since the manual erases people and takes backups."""
    settings = judge.settings | {"provider_models": "gpt-4o-mini,gpt-4o", "settle_seconds": 0}
    with RunningServer(tmp_path_factory.mktemp("manual"), admin_key=ADMIN_KEY, **settings) as server:
        yield server


@pytest.fixture
def reader(manuals_server, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("BUTFOR_", "OTEL_"))]:
        monkeypatch.delenv(name)
    reader = Reader(manuals_server, tmp_path, monkeypatch)
    with reader.client:
        yield reader
    butfor.shutdown()
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)
