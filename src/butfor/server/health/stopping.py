"""From the first signal to the end of the process. Whatever is cut short goes on as after a crash."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from butfor.server.background import Background
from butfor.server.health.service import Health

logger = logging.getLogger(__name__)

DRAIN_SECONDS = 10
LIMIT_SECONDS = 20  # orchestrators commonly wait for 30

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Shutdown:
    def __init__(
        self, health: Health, background: Background, end_waits: Callable[[], None], delay_seconds: float
    ) -> None:
        self._health, self._background, self._end_waits = health, background, end_waits
        self._delay_seconds = delay_seconds
        self._signal_name = ""
        self._began = 0.0
        self._cut_requests = 0

    def listen(self, on_signal: Callable[[], None]) -> None:
        def begin(number: int, _: object) -> None:
            for one in _SIGNALS:  # not the default action, which the first process of a container lacks
                signal.signal(one, lambda again, _: os._exit(128 + again))
            self._health.readiness.is_stopping = True
            self._signal_name, self._began = signal.Signals(number).name, time.monotonic()
            on_signal()

        for number in _SIGNALS:
            signal.signal(number, begin)

    async def drain(self) -> None:
        requests = self._health.requests
        limit = threading.Timer(self._delay_seconds + LIMIT_SECONDS, self._leave)
        limit.daemon = True
        limit.start()
        fields = {"event": "stopping", "signal": self._signal_name, "requests": requests.in_flight}
        logger.info("Butfor is stopping. A second signal ends it at once.", extra=fields)
        await asyncio.sleep(self._delay_seconds)
        self._background.stop()
        await asyncio.gather(requests.drain(DRAIN_SECONDS), asyncio.to_thread(self._end_waits))
        self._cut_requests = requests.in_flight

    def leave_if_busy(self) -> None:
        """Once all is stored and sealed. The stores must not be closed under a thread that uses them."""
        if self._began and (self._cut_requests or self._background.still_running()):
            self._leave()

    def note_stopped(self) -> None:
        logger.info("Butfor has stopped.", extra={"event": "stopped", "seconds": self._seconds()})

    def _leave(self) -> NoReturn:
        left = {"requests": self._cut_requests, "jobs": self._background.still_running()}
        logger.warning(
            "Butfor has stopped, and did not wait for everything. Nothing that it acknowledged is lost.",
            extra={"event": "stopped", "seconds": self._seconds(), **left},
        )
        os._exit(0)

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)
