import pytest
from judges.bench import TONE, Bench


@pytest.fixture
def bench(guarded_server):
    made = Bench(guarded_server)
    with made.client:
        made.client.evaluators.save("tone", TONE)
        yield made
