"""A Butfor server of the demo's own, with reconcilers that read the payments database."""

import os
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from butfor.client import ButforError, Client
from butfor.demo.alerts import has_told
from butfor.demo.model_server import ModelServer
from butfor.demo.processes import Child, in_a_thread, spawn
from butfor.demo.receiver import Receiver

HOST = "127.0.0.1"
USUAL_PORT = 4318
RECONCILERS = Path(__file__).with_name("reconcilers.toml")
SCRIPTED_MODEL = "demo-script"

_PAUSE_SECONDS = 0.5  # the server's jobs give way to each request, so asking more often only slows them


@dataclass(frozen=True)
class DemoServer:
    client: Client
    child: Child
    receiver_url: str
    has_scripted_model: bool

    def wait_until_ready(self) -> None:
        self.child.wait_until(self.client.is_ready, "start")

    def wait_until(self, is_done: Callable[[], object], task: str) -> None:
        self.child.wait_until(is_done, task, _PAUSE_SECONDS)

    def wait_until_settled(self) -> None:
        self.wait_until(self._is_settled, "finish checking the runs")

    def wait_until_told(self) -> None:
        self.wait_until(lambda: has_told(self.client), "send its alerts")

    def serve(self) -> None:
        if self.child.process.wait():
            raise self.child.failure("stopped")

    def _is_settled(self) -> bool:
        reconcilers = self.client.reconcilers.all()["items"]
        is_read = all(one["last_success_at"] and not one["backlog"] for one in reconcilers)
        return bool(reconcilers) and is_read and not self.client.incidents.lag_seconds()


@contextmanager
def launch(scratch: Path, data_dir: Path, port: int | None) -> Iterator[DemoServer]:
    """Start a server, without waiting for it. Its reconcilers look for the ledger in `scratch`."""
    chosen = _free_port(port or USUAL_PORT) or (None if port else _free_port(0))
    if chosen is None:
        raise ButforError(f"Port {port} is not free. Choose another, or leave --port out.")
    reconcilers = shutil.copy(RECONCILERS, scratch)
    address = ["--host", HOST, "--port", chosen, "--grpc-port", 0]
    command = ["serve", "--data-dir", data_dir, "--reconcilers", reconcilers, *address]
    with (
        in_a_thread(Receiver()) as receiver,
        _provider(scratch) as provider,
        spawn("server", scratch, "butfor", *command, BUTFOR_SETTLE_SECONDS="1", **provider) as child,
        Client(f"http://{HOST}:{chosen}", key="", project="") as client,
    ):
        yield DemoServer(client, child, receiver.url, has_scripted_model=bool(provider))


@contextmanager
def _provider(scratch: Path) -> Iterator[dict[str, str]]:
    """The settings that offer the script to the playground and judges, unless the user has a model."""
    if any(
        os.environ[name] for name in os.environ if name.upper() in ("BUTFOR_PROVIDER_URL", "BUTFOR_PROVIDERS")
    ):
        yield {}
        return
    with in_a_thread(ModelServer()) as model:
        file = scratch / "providers.toml"
        file.write_text(f'[providers.scripted]\nurl = "{model.url}"\nmodels = ["{SCRIPTED_MODEL}"]\n')
        yield {"BUTFOR_PROVIDERS": str(file)}


def _free_port(wanted: int) -> int | None:
    # Some systems let a bind to loopback succeed beside a server that listens on every address.
    with socket.socket() as caller:
        if wanted and caller.connect_ex((HOST, wanted)) == 0:
            return None
    with suppress(OSError), socket.create_server((HOST, wanted)) as listener:
        return int(listener.getsockname()[1])
    return None
