import subprocess

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Message
from support.alerts import Watched
from support.receiver import Receiver
from support.server import free_port


@pytest.fixture(scope="package")
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(scope="package")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("relay") / "relay.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=relay"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    return path


@pytest.fixture
def relay():
    """Its `mail` is what it has been given."""

    class Keeper(Message):
        def handle_message(self, message):
            running.mail.append(message)

    running = Controller(Keeper(), "127.0.0.1", free_port(), ready_timeout=60)
    running.mail = []
    running.start()
    yield running
    running.stop()


@pytest.fixture
def watched(guarded_server):
    made = Watched(guarded_server)
    with made.client:
        yield made
        for rule in made.alerts.rules.all():  # so that the shared server stops looking
            made.alerts.rules.delete(rule["id"])
