import time

import pytest
from support.demo import running_demo
from support.receiver import Receiver


@pytest.fixture(scope="package")
def users_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("real-data")


@pytest.fixture(scope="package")
def on_call():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="package")
def demo(tmp_path_factory, users_folder, server, on_call):
    users_settings = {
        "BUTFOR_DATA_DIR": str(users_folder),
        "BUTFOR_SPOOL_DIR": str(users_folder),
        "BUTFOR_URL": server.url,
        "BUTFOR_KEY": "meant-for-another-server",
        "OTEL_EXPORTER_OTLP_ENDPOINT": server.url,
        "OTEL_SDK_DISABLED": "true",
    }
    scratch = tmp_path_factory.mktemp("scratch")
    with running_demo(scratch, flags=["--webhook", f"{on_call.url}/demo"], **users_settings) as running:
        deadline, client = time.monotonic() + 120, running.client
        while client.incidents.lag_seconds() or next(client.erasures.all())["status"] != "complete":
            assert time.monotonic() < deadline
            time.sleep(1)
        yield running
    assert running.process.returncode == 0
    assert list(scratch.iterdir()) == []
