import os
import subprocess
import sys
import textwrap
import uuid

import pytest

PRELUDE = """
import os, sys, time
import butfor

ORDER = os.environ["ORDER"]
"""


class Programs:
    """Runs Python source in processes of its own, which share a spool and an order number."""

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.spool = folder / "spool"
        self.order = f"A-{uuid.uuid4().hex[:10]}"

    def start(self, *sources, arguments=(), **variables):
        path = self.folder / f"program_{uuid.uuid4().hex}.py"
        path.write_text(PRELUDE + "".join(map(textwrap.dedent, sources)))
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("BUTFOR_", "OTEL_"))}
        environment |= {"BUTFOR_URL": self.url, "BUTFOR_SPOOL_DIR": str(self.spool), "ORDER": self.order}
        return subprocess.Popen(
            [sys.executable, path, *arguments],
            env=environment | variables,
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *sources, **options):
        with self.start(*sources, **options) as process:
            try:
                output, self.log = process.communicate(timeout=120)
            finally:
                process.kill()
        assert process.returncode == 0, self.log
        return output.strip()

    def spooled(self):
        return sorted(self.spool.glob("*.otlp"))


@pytest.fixture
def programs(tmp_path, server):
    return Programs(tmp_path, server.url)


@pytest.fixture
def unserved_programs(tmp_path):
    """For a test that sets `url` to a server of its own."""
    return Programs(tmp_path, None)


@pytest.fixture(autouse=True)
def no_hidden_faults(caplog):
    """The SDK logs its faults where it would otherwise raise. A test that expects one clears the log."""
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.name == "butfor"] == []


@pytest.fixture
def faults(caplog):
    caplog.set_level("DEBUG", "butfor")

    def taken():
        messages = [record.getMessage() for record in caplog.records]
        caplog.clear()
        return messages

    return taken
