import pytest
from scores.desk import Desk


@pytest.fixture
def desk(guarded_server):
    made, logged = Desk(guarded_server), guarded_server.log.stat().st_size
    with made.client:
        yield made
    assert b"Traceback" not in guarded_server.log.read_bytes()[logged:]


@pytest.fixture
def scripted_judge(judge):
    """A test may end its hanging."""
    yield judge
    judge.released.clear()
