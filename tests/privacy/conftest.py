import pytest
from support.projects import Project


@pytest.fixture(scope="package")
def server(guarded_server):
    return guarded_server


@pytest.fixture(scope="package")
def refused(server):
    """The admin of a project in which no request succeeds."""
    return Project(server).caller("admin")


@pytest.fixture
def admin(server):
    return Project(server).caller("admin")
