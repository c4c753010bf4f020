import pytest
from support.alerts import Watched
from support.receiver import Receiver


@pytest.fixture(scope="package")
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def watched(guarded_server):
    made = Watched(guarded_server)
    with made.client:
        yield made
        for rule in made.alerts.rules.all():  # so that the shared server stops looking
            made.alerts.rules.remove(rule["id"])
