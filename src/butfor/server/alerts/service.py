"""Wires alerts together."""

from collections.abc import Iterator

from butfor.server.alerts.board import Board
from butfor.server.alerts.delivery.courier import Courier
from butfor.server.alerts.delivery.destinations import Destinations
from butfor.server.alerts.delivery.sender import Sender
from butfor.server.alerts.desk import Desk
from butfor.server.alerts.mutes import Mutes
from butfor.server.alerts.rules import Rules
from butfor.server.alerts.watcher import Watcher
from butfor.server.alerts.watching.watches import Watches
from butfor.server.evaluation.service import Evaluation
from butfor.server.investigation.incidents import Incidents
from butfor.server.model.scope import Scope
from butfor.server.parts import Parts
from butfor.server.settings import Settings
from butfor.server.traffic.metrics import Metrics


def _origin(settings: Settings) -> str:
    """Of the links in a notice."""
    host = "localhost" if settings.host in ("0.0.0.0", "::") else settings.host
    own = (
        f"{'https' if settings.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{settings.port}"
    )
    return settings.public_url or own


class Alerts:
    def __init__(self, parts: Parts, metrics: Metrics, evaluation: Evaluation, incidents: Incidents) -> None:
        records, self._is_trial = parts.stores.records, parts.stores.is_trial
        sender = Sender(parts.settings.relay(), self._is_trial)
        self._courier = Courier(records, sender, parts.is_closing)
        parts.on_interrupt(sender.close)
        parts.on_close(self._courier.close)
        self.desk = Desk(records, _origin(parts.settings), self._courier.wake)
        self.watches = Watches(parts, metrics, evaluation)
        self._watcher = Watcher(parts, self.watches, self.desk)
        self.rules, self.mutes = Rules(parts, self.watches, self.desk), Mutes(parts, self.desk)
        self.destinations = Destinations(records, self.desk, sender, self._courier.wake)
        self.board = Board(parts, incidents, self.desk, self.destinations)

    def work(self, project: Scope) -> Iterator[None]:
        if not self._is_trial:
            self._courier.start()
        return self._watcher.work(project)
