import pytest
from support.server import free_port
from typer.testing import CliRunner

from butfor.cli import app


@pytest.fixture
def butfor_cli(tmp_path, monkeypatch):
    """In a folder of its own. Without --url, no server answers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    nowhere = f"http://127.0.0.1:{free_port()}"

    def run(*arguments, status=0):
        settings = {"BUTFOR_URL": nowhere, "COLUMNS": None, "FORCE_COLOR": None}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
