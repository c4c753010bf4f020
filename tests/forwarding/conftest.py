import pytest
from support.parts import opened_stores


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with opened_stores(tmp_path_factory.mktemp("stores")) as opened:
        yield opened
