"""Commands run with the key of a `Caller`."""

from typer.testing import CliRunner

from butfor.cli import app


def butfor(caller, *arguments, status=0):
    settings = {"BUTFOR_URL": caller.server.url, "BUTFOR_KEY": caller.key}
    result = CliRunner().invoke(app, list(map(str, arguments)), env=settings, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
