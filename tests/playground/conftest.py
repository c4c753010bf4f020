import pytest
from judges.bench import Bench


@pytest.fixture
def bench(guarded_server):
    made = Bench(guarded_server)
    with made.client:
        yield made
