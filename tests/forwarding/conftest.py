import pytest
from support.otlp_backend import OtlpBackend
from support.parts import opened_stores


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with opened_stores(tmp_path_factory.mktemp("stores")) as opened:
        yield opened


@pytest.fixture(scope="module")
def down():
    with OtlpBackend(is_down=True) as backend:
        yield backend
