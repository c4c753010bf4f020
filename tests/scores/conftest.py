import pytest
from scores.desk import Desk
from support.judge import ScriptedJudge
from support.projects import ADMIN_KEY
from support.server import RunningServer


@pytest.fixture(scope="package")
def scripted_judge():
    with ScriptedJudge() as judge:
        yield judge


@pytest.fixture(scope="package")
def scoring_server(tmp_path_factory, scripted_judge):
    """Its own, since a test restarts it."""
    settings = {"admin_key": ADMIN_KEY, "settle_seconds": 0, **scripted_judge.settings}
    with RunningServer(tmp_path_factory.mktemp("scores"), **settings) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture
def desk(scoring_server):
    made = Desk(scoring_server)
    with made.client:
        yield made
