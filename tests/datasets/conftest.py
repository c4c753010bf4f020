import pytest
from support.spans import unique
from typer.testing import CliRunner

from butfor import Client
from butfor.cli import app


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url) as opened:
        yield opened


@pytest.fixture
def name():
    return unique("set")


@pytest.fixture
def datasets(server):
    """`butfor datasets ...`"""

    def run(*arguments, status=0, input=None):
        words, settings = ["datasets", *map(str, arguments)], {"BUTFOR_URL": server.url, "COLUMNS": None}
        result = CliRunner().invoke(app, words, input, settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
