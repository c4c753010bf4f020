"""A notice as plain-text mail, through an SMTP relay."""

import smtplib
import socket
import ssl
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime
from email.message import EmailMessage
from email.policy import SMTP

from butfor.server.alerts.delivery.notices import Notice, ending, subject, told
from butfor.server.alerts.delivery.outbox import Outcome
from butfor.server.outgoing.posting import why_unreachable
from butfor.server.outgoing.relay import Relay

_ALERTS_IN_MAIL = 20


def _line(text: str) -> str:
    """The library would decode what looks like an encoded word, line breaks and all."""
    shown = "".join(character if character.isprintable() else " " for character in text)
    return shown.replace("=?", "= ?")


def message(id: str, notice: Notice, sender: str, recipients: Sequence[str]) -> EmailMessage:
    mail, data = EmailMessage(SMTP), notice["data"]
    mail["Subject"] = f"[Butfor] {_line(subject(notice))}"
    mail["From"], mail["To"] = f"Butfor <{sender}>", ", ".join(recipients)
    mail["Date"] = datetime.fromisoformat(notice["timestamp"])
    mail["Message-ID"] = f"<{id}@{sender.partition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    lines = []
    for alert in data["alerts"][:_ALERTS_IN_MAIL]:
        lines += [_line(alert["title"]), _line(told(alert)), "", f"The alert: {alert['url']}"]
        lines += [*(f"{link['label']}: {link['url']}" for link in alert["evidence"]), ""]
    mail.set_content(
        "\n".join([*lines, f"{ending(notice, _ALERTS_IN_MAIL)}: {data['url']}"]), cte="quoted-printable"
    )
    return mail


class _Session(smtplib.SMTP):
    """One that can be cut off at any point, since a socket's timeout bounds only each wait."""

    def __init__(self, relay: Relay, seconds: float) -> None:
        super().__init__(local_hostname=socket.gethostname(), timeout=seconds)
        self._relay, self._host = relay, relay.host
        self._handle: socket.socket | None = None
        self.was_cut = False

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        plain = socket.create_connection((host, port), timeout)
        self._handle = plain.dup()  # TLS takes the first over
        if self.was_cut:
            self.cut()
        if self._relay.security != "tls":
            return plain
        return ssl.create_default_context().wrap_socket(plain, server_hostname=host)

    def cut(self) -> None:
        self.was_cut = True
        with suppress(OSError):
            if self._handle:
                self._handle.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        super().close()
        if self._handle:
            self._handle.close()


def send(relay: Relay, mail: EmailMessage, recipients: Sequence[str], seconds: float) -> Outcome:
    """A relay's own words are left out, as they may echo the login."""
    session = _Session(relay, seconds)
    deadline = threading.Timer(seconds, session.cut)
    deadline.daemon = True
    deadline.start()
    try:
        with closing(session):
            session.connect(*relay.address)
            if relay.security == "starttls":
                session.starttls(context=ssl.create_default_context())
            if relay.user:
                session.login(relay.user, relay.password)
            refused = session.send_message(mail, relay.sender, list(recipients))
            with suppress(OSError):
                session.quit()
        return Outcome(True, f"The relay refused {', '.join(refused)}." if refused else "")
    except smtplib.SMTPAuthenticationError as error:
        return Outcome(False, f"The relay refused the login (SMTP {error.smtp_code}).")
    except smtplib.SMTPNotSupportedError:
        return Outcome(False, "The relay offers no STARTTLS, or no login.")
    except smtplib.SMTPRecipientsRefused as error:
        codes = sorted({code for code, _ in error.recipients.values()})
        return Outcome(False, f"The relay refused every recipient (SMTP {codes[0]}).")
    except smtplib.SMTPResponseException as error:
        is_about_it = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        return Outcome(False, f"The relay answered with SMTP code {error.smtp_code}.", is_refusal=is_about_it)
    except OSError as error:
        is_late = session.was_cut or isinstance(error, TimeoutError)
        return Outcome(
            False, f"It gave no answer within {seconds:g} s." if is_late else why_unreachable(error)
        )
    finally:
        deadline.cancel()
