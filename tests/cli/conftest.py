import pytest
from typer.testing import CliRunner

from butfor.cli import app


@pytest.fixture
def butfor(server):
    def run(*arguments, status=0, **environment):
        settings = {"BUTFOR_URL": server.url, "COLUMNS": None, "FORCE_COLOR": None} | environment
        result = CliRunner().invoke(app, arguments, env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
