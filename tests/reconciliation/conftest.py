import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from reconciliation.world import eventually
from support.server import free_port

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


@pytest.fixture(scope="session")
def postgres():
    """The port of a PostgreSQL server, whose user `owner` has the password `owner-password`."""
    import psycopg

    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    programs, port = Path(initdb).resolve().parent, free_port()
    user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text("owner-password")
        if user:
            shutil.chown(folder, "postgres")
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **user}
        accounts = ["-U", "owner", "--pwfile=password", "-A", "scram-sha-256"]
        subprocess.run(
            [initdb, "-D", "data", "-N", "-E", "UTF8", "--no-locale", *accounts], check=True, **options
        )
        listening = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with subprocess.Popen([programs / "postgres", "-D", "data", *listening], **options) as process:

            def answers():
                try:
                    psycopg.connect(f"postgresql://owner:owner-password@127.0.0.1:{port}/postgres").close()
                except psycopg.OperationalError:
                    return False
                return True

            try:
                eventually(answers)
                yield port
            finally:
                process.send_signal(2)
