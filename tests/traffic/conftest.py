import pytest
from support.traffic import Desk
from support.workshop import opened_stores


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with opened_stores(tmp_path_factory.mktemp("stores")) as opened:
        yield opened


@pytest.fixture
def desk(stores):
    return Desk(stores)
