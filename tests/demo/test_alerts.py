import re
import time

from standardwebhooks import Webhook

PAID_TWICE = {"A-1042": 3, "A-2016": 1}  # with the number of tasks that have its cause


def test_each_cause_of_duplicated_refunds_raises_exactly_one_alert(demo, on_call):
    def has_all_gone_out():
        firing = list(demo.client.alerts.all("firing"))
        duplicates = [alert for alert in firing if alert["kind"] == "duplicated_write"]
        is_queued = len(duplicates) >= len(PAID_TWICE) and all(alert["told"] for alert in firing)
        return is_queued and not list(demo.client.alerts.deliveries.all(state="waiting"))

    deadline = time.monotonic() + 120
    while not has_all_gone_out():
        assert time.monotonic() < deadline
        time.sleep(0.2)
    signer = Webhook(re.search(r"whsec_\S+", demo.output)[0])
    notices = [signer.verify(posted.body, posted.headers) for posted in on_call.posted]
    alerts = list(demo.client.alerts.all())

    assert sum(alert["kind"] == "duplicated_write" for alert in alerts) == len(PAID_TWICE)
    for order, tasks in PAID_TWICE.items():
        runs = list(demo.client.runs(f"key.order = {order}"))
        trace_ids = {run["trace_id"] for run in runs}
        (alert,) = [alert for alert in alerts if trace_ids.intersection(alert["trace_ids"])]
        assert (alert["kind"], alert["count"]) == ("duplicated_write", tasks)
        assert [rule["name"] for rule in alert["rules"]] == ["Paid twice", "Grave incidents"]
        assert alert["incident_id"] == runs[-1]["cause"]["incident_id"]

        heard = [(notice, one) for notice in notices for one in notice["data"]["alerts"]]
        ((notice, told),) = [(notice, one) for notice, one in heard if one["id"] == alert["id"]]
        assert notice["type"] == "alert.firing"
        assert told["evidence"][0]["url"].startswith(f"{demo.client.url}/runs/{alert['trace_ids'][0]}/")
        assert order not in str(notice)
