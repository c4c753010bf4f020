from contextlib import ExitStack

import pytest
from support.sampled import SampledShop
from support.workshop import opened_stores

from butfor.server.settings import Settings
from butfor.server.wiring import wire


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    """All of a server, but with no job running."""
    folder = tmp_path_factory.mktemp("stores")
    with opened_stores(folder) as stores, ExitStack() as stack:
        yield wire(Settings(data_dir=folder, settle_seconds=0), stores, "", stack)


@pytest.fixture
def shop(services):
    return SampledShop(services)
