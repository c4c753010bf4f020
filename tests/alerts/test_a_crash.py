"""One server, killed with notices in its outbox, and away for hours."""

import socket
import time
from email.header import decode_header, make_header

from standardwebhooks import Webhook
from support.alerts import AT_ONCE, Payout, eventually, runs_at
from support.records import in_records
from support.server import RunningServer

from butfor import Client

HOUR_NS = 3600 * 10**9
PUBLIC_URL = "https://butfor.test"


def test_a_kill_loses_no_notice_and_an_outage_is_neither_silence_nor_a_blind_spot(tmp_path, receiver, relay):
    smtp = {
        "smtp_host": "127.0.0.1",
        "smtp_port": relay.port,
        "smtp_security": "none",
        "smtp_sender": "b@a.test",
    }
    with (
        RunningServer(tmp_path, settle_seconds=0, public_url=PUBLIC_URL, **smtp) as server,
        Client(server.url, "") as client,
        socket.create_server(("127.0.0.1", 0)) as never_answering,
    ):
        alerts = client.alerts
        receiver.answers["/busy"] = [(503, {"retry-after": "1800"})]
        receiver.answers["/gone"] = [(410, {})]
        secret = alerts.destinations.add("busy", "webhook", url=f"{receiver.url}/busy")["secret"]
        alerts.destinations.add("dead", "slack", url=f"http://127.0.0.1:{never_answering.getsockname()[1]}")
        alerts.destinations.add("mail", "email", recipients=["ops@a.test"])
        for name in ("gone", "well"):
            alerts.destinations.add(name, "webhook", url=f"{receiver.url}/{name}")
        alerts.rules.create(
            {"kind": "duplicated_write"}, destinations=["busy", "dead", "gone", "mail", "well"], **AT_ONCE
        )
        errors = {"kind": "threshold", "metric": "error_rate", "threshold": 0.5, "window_seconds": 300}
        others = [
            {"kind": "silence", "workflow": "nightly", "after_seconds": hours * 3600} for hours in (1, 4)
        ]
        others = [alerts.rules.create(condition)["id"] for condition in (errors, *others)]
        payout = Payout()
        server.send(*payout.spans, *runs_at(time.time_ns() - 4 * HOUR_NS, 10, failed=10))
        server.http.post("/api/v1/observations", json=payout.observation(2)).raise_for_status()

        (alert,) = receiver.wait_for("/well")[0].json["data"]["alerts"]
        assert alert["url"] == f"{PUBLIC_URL}/alerts/{alert['id']}?project=default"
        alerts.resolve(alert["id"])
        assert receiver.wait_for("/well", 2)[1].json["type"] == "alert.resolved"
        eventually(lambda: {"busy", "gone"} <= set(server.get("/alerts")["failing_destinations"]))
        assert [one["name"] for one in alerts.destinations.all() if one["paused"]] == ["gone"]
        eventually(lambda: len(list(alerts.deliveries.all(state="delivered"))) == 4)
        assert ["Resolved" in str(make_header(decode_header(one["Subject"]))) for one in relay.mail] == [
            False,
            True,
        ]
        server.kill()

        # As if the rules had watched for two hours, and the server had then been down for three.
        made, looked = (time.time_ns() - hours * HOUR_NS for hours in (5, 3))
        change = "UPDATE alert_rules SET started_ns = :made, changed_ns = :made, looked_ns = :looked"
        for rule_id in others:
            in_records(server, f"{change} WHERE id = :id", made=made, looked=looked, id=rule_id)
        server.start()

        eventually(lambda: all(rule["looked_at"] > rule["created_at"] for rule in alerts.rules.all()))
        late, silence = sorted(alerts.all("firing"), key=lambda one: others.index(one["rules"][0]["id"]))
        assert "seen only afterwards" in late["summary"] and late["value"] == 1
        assert (silence["title"], silence["rules"][0]["id"]) == ("Silence from “nightly”", others[1])

        assert len(receiver.at("/busy")) == 1  # it asked for half an hour, and the next waits behind
        behind, first = [
            one for one in alerts.deliveries.all(state="waiting") if one["destination"] == "busy"
        ]
        assert (first["attempts"], first["error"]) == (1, "It answered with HTTP status 503.")
        alerts.deliveries.retry(first["id"])
        posted = receiver.wait_for("/busy", 3)
        assert [one.headers["webhook-id"] for one in posted] == [first["id"], first["id"], behind["id"]]
        heard = [Webhook(secret).verify(one.body, one.headers) for one in posted]
        assert heard[0] == heard[1] and heard[2]["type"] == "alert.resolved"
        assert (len(receiver.at("/well")), len(receiver.at("/gone"))) == (2, 1)
