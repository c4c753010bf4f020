import pytest
from feedback.store import Store


@pytest.fixture
def store(guarded_server):
    return Store(guarded_server)
