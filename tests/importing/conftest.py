import json

import pytest
from typer.testing import CliRunner

from butfor.cli import app


@pytest.fixture
def run_import(server, tmp_path, monkeypatch):
    """Runs `butfor import` in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, **options: CliRunner().invoke(
        app, ["import", "--url", server.url, *arguments], **options
    )


@pytest.fixture
def imported(run_import, tmp_path):
    """Imports the content as the file `f`, and gives the summary."""

    def run(content, *options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / "f").write_bytes(content.encode() if isinstance(content, str) else content)
        result = run_import("f", "--json", *options)
        report = json.loads(result.stdout)
        assert result.exit_code == bool(report["refused"])
        return report

    return run
