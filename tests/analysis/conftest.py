import pytest
from analysis.runs import StagedRun, history


@pytest.fixture(scope="session")
def good():
    return history()


@pytest.fixture(scope="session")
def good_staged():
    return history(kind=StagedRun)
