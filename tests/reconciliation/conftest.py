import pytest
from support.postgres import Postgres

from butfor.reconcilers.configuration import load
from butfor.reconcilers.reading import Caller, failure


@pytest.fixture
def declare(tmp_path):
    """From the text of a file to its first reconciler."""
    loaded = []

    def declared(text):
        (file := tmp_path / "reconcilers.toml").write_text(text)
        loaded.append(load(file)[0])
        return loaded[-1]

    yield declared
    for reconciler in loaded:
        reconciler.source.close()


@pytest.fixture
def look_up(declare):
    """What a reconciler finds for these arguments: its records, or the error that would be stored."""

    def found(text, **arguments):
        one = declare(text)
        values = {f"arguments.{name}": value for name, value in arguments.items()}
        (outcome,) = Caller(one.source).together([lambda: one.source.read(one.lookup, values)])
        return failure(one.source, outcome, values) if isinstance(outcome, BaseException) else outcome

    return found


@pytest.fixture(scope="package")
def postgres():
    """The port of a PostgreSQL server, whose user `owner` has the password `owner-password`."""
    with Postgres() as running:
        yield running.port
