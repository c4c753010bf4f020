"""A real PostgreSQL server on loopback."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from support.server import free_port

_OWNER = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root


def _programs():
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not initdb:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    return Path(initdb).resolve().parent


class Postgres:
    """Its user `owner` has the password `owner-password`."""

    def __init__(self):
        self._programs = _programs()
        self.port = None
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._process:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://owner:owner-password@127.0.0.1:{self.port}/{database}"

    def start(self):
        """On the same data and port as before."""
        if is_new := not (self.folder / "data").exists():
            self._initialize()
        deadline = time.monotonic() + 120
        while not (self._process and self._answers()):
            assert time.monotonic() < deadline, (self.folder / "log").read_text()
            # It refuses to start until the last process of a killed server has gone.
            if not self._process or self._process.poll() is not None:
                self.port = free_port() if is_new else self.port  # another may take it first
                self._launch()
            time.sleep(0.05)

    def kill(self):
        """The server and the process of each connection, as when its machine fails."""
        pid = self._process.pid
        self._process.send_signal(signal.SIGSTOP)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._process = None

    def new_database(self):
        """Its URL. It sorts text by a language's rules, as most databases do, where the server has ICU."""
        name = f"butfor_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            has_icu = connection.execute("SELECT 1 FROM pg_collation WHERE collprovider = 'i'").fetchone()
            can_use_icu = has_icu and connection.info.server_version >= 150000
            locale = "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'" if can_use_icu else ""
            connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 {locale}")
        return self.url(name)

    def _initialize(self):
        (self.folder / "password").write_text("owner-password")
        if _OWNER:
            shutil.chown(self.folder, "postgres")
        accounts = ["-U", "owner", "--pwfile=password", "-A", "scram-sha-256"]
        command = [self._programs / "initdb", "-D", "data", "-N", "-E", "UTF8", "--no-locale", *accounts]
        subprocess.run(command, check=True, cwd=self.folder, stdout=subprocess.DEVNULL, **_OWNER)

    def _launch(self):
        listening = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-N", "300"]
        command = [self._programs / "postgres", "-D", "data", "-F", *listening]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **_OWNER)

    def _answers(self):
        try:
            with psycopg.connect(self.url(), connect_timeout=5) as connection:
                (folder,) = connection.execute("SHOW data_directory").fetchone()
        except psycopg.OperationalError:
            return False
        return Path(folder).parent.name == self.folder.name
