import pytest
from support.evaluated import client_of
from support.projects import Project
from typer.testing import CliRunner

from butfor.cli import app


@pytest.fixture
def project(guarded_server):
    return Project(guarded_server)


@pytest.fixture
def admin(project):
    return project.caller("admin")


@pytest.fixture
def client(admin):
    with client_of(admin) as opened:
        yield opened


@pytest.fixture
def butfor(admin):
    def run(*arguments, status=0):
        settings = {"BUTFOR_URL": admin.server.url, "BUTFOR_KEY": admin.key, "COLUMNS": "200"}
        result = CliRunner().invoke(app, ["prompts", *arguments], env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    return run
