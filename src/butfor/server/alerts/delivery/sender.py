"""One attempt to hand a notice to a destination."""

import logging
import time
from typing import Any

from msgspec import convert
from prometheus_client import Counter
from sqlalchemy import Row

from butfor.server.alerts.delivery import webhooks
from butfor.server.alerts.delivery.notices import Notice
from butfor.server.alerts.delivery.outbox import Outcome
from butfor.server.alerts.delivery.targets import Target
from butfor.server.outgoing.posting import Poster, StoppingError, UnreachableError
from butfor.server.outgoing.relay import Relay
from butfor.server.outgoing.retrying import retry_after
from butfor.server.store.errors import OWN_FAULT

logger = logging.getLogger(__name__)

ATTEMPT_SECONDS = 15

_ABOUT_THE_NOTICE = (400, 413, 422)
_GONE = 410
_ATTEMPTS = Counter("butfor_alert_deliveries", "Attempts to deliver a notice of an alert.", ["outcome"])


def target_of(destination: Row[Any]) -> Target:
    return convert(destination.settings, Target)


class Sender:
    def __init__(self, relay: Relay | None, is_trial: bool) -> None:
        self.relay, self._is_trial = relay, is_trial
        self._poster = Poster("post notices")

    def close(self) -> None:
        self._poster.close()

    def send(self, destination: Row[Any], id: str, notice: Notice) -> Outcome:
        """Raises only `StoppingError`."""
        if self._is_trial:
            return Outcome(False, "This server was restored for a trial, so it sends nothing.")
        try:
            outcome = self._attempt(destination.kind, target_of(destination), id, notice)
        except StoppingError:
            raise
        except Exception:  # one odd notice must not hold up its queue for good
            logger.exception("A notice could not be sent", extra={"event": "notice_failed"})
            outcome = Outcome(False, OWN_FAULT, is_refusal=True)
        _ATTEMPTS.labels("delivered" if outcome.is_delivered else "failed").inc()
        return outcome

    def _attempt(self, kind: str, target: Target, id: str, notice: Notice) -> Outcome:
        if kind == "email":
            return self._mail(target, id, notice)
        if kind == "slack":
            return self._post(target, webhooks.for_slack(notice), {})
        return self._post(target, *webhooks.signed(target, id, notice, time.time_ns()))

    def _mail(self, target: Target, id: str, notice: Notice) -> Outcome:
        from butfor.server.alerts.delivery import mail

        if not (relay := target.relay or self.relay):
            return Outcome(False, "It has no relay, and BUTFOR_SMTP_HOST is not set.")
        message = mail.message(id, notice, relay.sender, target.recipients)
        return mail.send(relay, message, target.recipients, ATTEMPT_SECONDS)

    def _post(self, target: Target, body: bytes, headers: dict[str, str]) -> Outcome:
        headers = target.headers | headers | {"content-type": "application/json"}
        try:
            reply = self._poster.post(target.url, body, headers, ATTEMPT_SECONDS)
        except StoppingError:
            raise
        except UnreachableError as error:
            return Outcome(False, str(error))
        if reply.is_success:
            return Outcome(True)
        if reply.status == _GONE:
            return Outcome(
                False, "It answered that it is gone (HTTP 410), so it has been paused.", is_gone=True
            )
        return Outcome(False, reply.refusal, retry_after(reply.headers), reply.status in _ABOUT_THE_NOTICE)
