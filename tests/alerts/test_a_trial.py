"""One server, whose folder is marked as `butfor restore --trial` marks it, and then no longer."""

import pytest
from support.alerts import AT_ONCE, Payout, eventually
from support.otlp_backend import OtlpBackend
from support.relay import relay_with
from support.server import RunningServer

from butfor import Client
from butfor.server.store.folder import TRIAL


@pytest.mark.filterwarnings("ignore:Session.login_data")
@pytest.mark.embedded
def test_nothing_leaves_until_the_trial_ends_and_mail_then_goes_with_the_servers_login(
    tmp_path, receiver, certificate, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    (mark := tmp_path / "data" / TRIAL).parent.mkdir()
    mark.touch()
    smtp = {"smtp_host": "127.0.0.1", "smtp_sender": "b@a.test", "smtp_user": "ana", "smtp_password": "right"}
    with (
        relay_with("starttls", certificate) as (port, mail),
        OtlpBackend() as backend,
        RunningServer(tmp_path, settle_seconds=0, smtp_port=port, **smtp) as server,
        Client(server.url, "") as client,
    ):
        destinations, payout = client.alerts.destinations, Payout()
        destinations.add("hook", "webhook", url=f"{receiver.url}/trial")
        destinations.add("mail", "email", recipients=["ops@a.test"])
        client.alerts.rules.create({"kind": "duplicated_write"}, destinations=["hook", "mail"], **AT_ONCE)
        client.forwarding.add("all", backend.url)
        client.forwarding.add("chosen", backend.url, filter="final_state = duplicated")
        server.send(*payout.spans)
        server.http.post("/api/v1/observations", json=payout.observation(2)).raise_for_status()

        eventually(lambda: [one["waiting"] for one in destinations.all()] == [1, 1])
        eventually(lambda: [one["backlog_spans"] for one in client.forwarding.all()["items"]] == [3, 3])
        assert all("for a trial" in destinations.test(name)["error"] for name in ("hook", "mail"))
        assert not client.forwarding.test("all")["accepted"]
        server.kill()
        assert (receiver.at("/trial"), mail, backend.requests) == ([], [], 0)

        mark.unlink()
        server.start()
        backend.wait(lambda: len(backend.spans) == 6)
        assert [one.json["type"] for one in receiver.wait_for("/trial")] == ["alert.firing"]
        ((envelope, is_authenticated),) = eventually(lambda: mail)
        assert (envelope.mail_from, envelope.rcpt_tos, is_authenticated) == ("b@a.test", ["ops@a.test"], True)
