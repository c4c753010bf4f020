from contextlib import closing

import pytest

from butfor.server.store.stores import Stores


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with closing(Stores(tmp_path_factory.mktemp("stores"), min_free_bytes=0)) as opened:
        yield opened
