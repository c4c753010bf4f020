"""What goes over the wire, held against the receiving side's own libraries."""

import email
import email.policy
import json
import re
import socket
import threading
import time
from contextlib import suppress

import pytest
from standardwebhooks import Webhook, WebhookVerificationError
from support.relay import relay_with

from butfor.server.alerts.delivery import mail, webhooks
from butfor.server.alerts.delivery.notices import notices_of
from butfor.server.alerts.delivery.outbox import Outcome, after_attempt
from butfor.server.alerts.delivery.targets import Target
from butfor.server.alerts.rows import AlertRow, Facts
from butfor.server.model.time import SECOND
from butfor.server.outgoing.relay import MailSettings, Relay

ORIGIN = "https://butfor.test"
RECIPIENTS = ["ops@team.test", "ana@team.test"]
LOUD = "<!channel> @here <https://a.test|b> [c](http://d.test) www.e.test *f* &lt;"
LOUD += "\r\nBcc: g@h.test =?utf-8?q?=0Ai?= ü"


def notices(title="Paid twice", alerts=1):
    facts = Facts("duplicated_write", title, title, {"incident": "c0ffee"}, 1)
    rows = [AlertRow(f"{number:016x}", "", "firing", [], facts, 1, 1) for number in range(alerts)]
    return list(
        notices_of("alert.firing", "shop", ORIGIN, rows, {}, {rows[0].id: ["ab" * 16]}, time.time_ns())
    )


def test_the_specification_s_library_accepts_both_secrets_while_they_overlap():
    new, old, now_ns = webhooks.new_secret(), webhooks.new_secret(), time.time_ns()
    (notice,) = notices(LOUD)
    body, headers = webhooks.signed(
        Target(secret=new, former_secret=old, former_until_ns=now_ns + 1), "id", notice, now_ns
    )
    assert Webhook(new).verify(body, headers) == Webhook(old).verify(body, headers) == notice
    body, headers = webhooks.signed(
        Target(secret=new, former_secret=old, former_until_ns=now_ns), "id", notice, now_ns
    )
    for secret, sent in (old, body), (new, body.replace(b"shop", b"shoq")):
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(sent, headers)


def test_a_name_cannot_mention_or_link_in_slack():
    text = json.loads(webhooks.for_slack(notices(LOUD)[0]))["text"]
    assert [link.startswith(ORIGIN) for link in re.findall(r"<([^>]*)>", text)] == [True] * 3
    assert not re.search(
        r"@\w|://|\]\(|\w\.[a-z]|\*f|&lt;\s*$", re.sub(r"<[^>]*>", "", text).replace("&amp;lt;", "")
    )
    assert "&lt;!channel&gt;" in text and text.count("\n") == 2


def test_a_flood_is_cut_into_notices_of_which_people_see_the_start():
    first, last = notices(alerts=130)
    assert [len(one["data"]["alerts"]) for one in (first, last)] == [100, 30]
    text = json.loads(webhooks.for_slack(first))["text"]
    assert text.startswith("*Paid twice, and 99 more alerts*") and "And 95 more alerts" in text


def send(port, security, password="right", seconds=60):
    relay = Relay("127.0.0.1", "butfor@team.test", security, port, "ana", password)
    return mail.send(
        relay, mail.message("id", notices(LOUD)[0], relay.sender, RECIPIENTS), RECIPIENTS, seconds
    )


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_goes_through_a_relay_that_is_trusted_and_takes_the_login(security, certificate, monkeypatch):
    with relay_with(security, certificate) as (port, received):
        assert "certificate is not trusted" in send(port, security).error
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert send(port, security, "wrong").error == "The relay refused the login (SMTP 535)."
        assert send(port, security) == Outcome(True)
    ((envelope, is_authenticated),) = received
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (envelope.rcpt_tos, is_authenticated, message["Bcc"]) == (RECIPIENTS, True, None)
    assert message["Subject"].isprintable() and message["Subject"].endswith("ü")
    assert message["Message-ID"] == "<id@team.test>"
    assert f"{ORIGIN}/runs/{'ab' * 16}/explanation?project=shop" in message.get_content()


def test_nothing_is_sent_in_the_clear_in_place_of_starttls(certificate):
    with relay_with("none", certificate) as (port, received):
        assert (send(port, "starttls").error, received) == ("The relay offers no STARTTLS, or no login.", [])
    with pytest.raises(ValueError, match="only over starttls or tls"):
        MailSettings(smtp_host="a.test", smtp_sender="b@a.test", smtp_security="none", smtp_user="ana")


def test_a_relay_that_greets_for_ever_is_cut_off():
    def greet(listener):
        with suppress(OSError), listener.accept()[0] as caller:
            while not time.sleep(0.01):
                caller.sendall(b"220-wait\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=greet, args=(listener,), daemon=True).start()
        assert (
            send(listener.getsockname()[1], "starttls", seconds=0.2).error
            == "It gave no answer within 0.2 s."
        )


def test_a_notice_is_tried_for_three_days_unless_it_is_itself_refused():
    def fate(attempts, hours=0, **outcome):
        values = after_attempt(attempts, 0, Outcome(False, "No.", **outcome), now_ns := hours * 3600 * SECOND)
        return values.get("state") or (values["due_ns"] - now_ns) / SECOND

    assert 4 <= fate(1) <= 5 and 480 <= fate(400, hours=71) <= 600
    assert (fate(1, asked_seconds=120), fate(1, asked_seconds=1e12)) == (120, 3600)
    assert fate(400, hours=73) == fate(3, is_refusal=True) == "failed" != fate(2, is_refusal=True)
