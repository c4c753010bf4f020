"""The demo's child processes and serving threads, none of which outlives it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from socketserver import BaseServer
from typing import TypeVar

from butfor.client import ButforError
from butfor.demo import tether

PATIENCE_SECONDS = 120

S = TypeVar("S", bound=BaseServer)


@dataclass(frozen=True)
class Child:
    name: str
    process: subprocess.Popen[bytes]
    log: Path

    def wait_until(self, is_done: Callable[[], object], task: str, pause: float = 0.05) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            if is_done():
                return
            time.sleep(pause)
        raise self.failure(f"did not {task}")

    def printed(self, start: str) -> str:
        """Wait for a line that starts so."""

        def line() -> str:
            return next((line for line in self._lines() if line.startswith(start)), "")

        self.wait_until(line, "start")
        return line()

    def failure(self, what: str) -> ButforError:
        last_words = " ".join(self._lines()[-5:]).removeprefix("Error: ")
        return ButforError(f"The demo's {self.name} {what}. {last_words}")

    def _lines(self) -> list[str]:
        return self.log.read_text(errors="replace").split("\n")[:-1]


@contextmanager
def in_a_thread(server: S) -> Iterator[S]:
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def spawn(name: str, folder: Path, module: str, *arguments: object, **settings: str) -> Iterator[Child]:
    """Start `python -m module`, without waiting for it. Its log goes in that folder."""
    log = folder / f"{name}.log"
    command = [sys.executable, "-P", "-m", tether.__name__, module, *map(str, arguments)]
    with log.open("wb") as output:
        # In a session of its own, it is spared the terminal's Ctrl-C until those that need it have stopped.
        process = subprocess.Popen(
            command,
            env=os.environ | settings,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    with process:
        try:
            yield Child(name, process, log)
        finally:
            process.terminate()
            try:
                process.wait(tether.STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
