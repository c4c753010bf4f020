import pytest
from typer.testing import CliRunner

from butfor.cli import app


@pytest.fixture
def contract(tmp_path, monkeypatch):
    """Runs `butfor contract` in an empty folder, with no server named."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        environment = {"BUTFOR_URL": None, "COLUMNS": None, "FORCE_COLOR": None}
        words = ["contract", *map(str, arguments)]
        result = CliRunner().invoke(app, words, env=environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
