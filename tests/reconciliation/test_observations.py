"""What an outside verifier reports."""

from datetime import UTC, datetime, timedelta

import pytest
from support.spans import unique

from butfor import Client
from reconciliation.world import explanation, refund


@pytest.fixture
def client(server):
    with Client(server.url, key="") as connected:
        yield connected


def state(server, run):
    return explanation(server, run)["actions"][0]["final_state"]


def test_an_observation_may_come_before_its_spans_and_is_found_by_an_identifier(server, client):
    run, row = refund(order := unique("A")), unique("row")
    spans = run.spans()
    client.observe(run.id, "ledger", [{"order_id": order, "cents": 1250, "id": row}])
    assert server.search(row) == []
    server.send(*spans)
    assert (state(server, run), server.search(row), server.search(row[:-1])) == (
        "confirmed",
        [run.trace_id],
        [],
    )


def test_tenants_that_share_an_action_id_each_have_their_own_state(server, client):
    north, south = (refund("A-1", context={"butfor.tenant": unique(name)}) for name in ("north", "south"))
    south.id = north.id
    server.send(*north.spans(), *south.spans())
    client.observe(
        north.id, "ledger", [{"order_id": "A-1", "cents": 1250}], tenant=north.context["butfor.tenant"]
    )
    assert (state(server, north), state(server, south)) == ("confirmed", "unverified")
    client.observe(north.id, "ledger", [], tenant=south.context["butfor.tenant"])
    assert (state(server, north), state(server, south)) == ("confirmed", "absent")
    assert [
        one["records"] for one in client.observations(north.id, tenant=south.context["butfor.tenant"])
    ] == [[]]


@pytest.mark.parametrize("number", [2**53 + 1, 2**64 + 1, -(10**30)])
def test_a_big_integer_stays_exact(server, client, number):
    right, wrong = refund("A-1", number), refund("A-1", number - 1)
    server.send(*right.spans(), *wrong.spans())
    for run in (right, wrong):
        client.observe(run.id, "ledger", [{"order_id": "A-1", "cents": number}])
    assert (state(server, right), state(server, wrong)) == ("confirmed", "mismatch")
    assert client.observations(right.id)[0]["records"][0]["cents"] == number


def test_secrets_in_records_are_not_stored(client):
    action = unique("act")
    client.observe(action, "ledger", [{"password": "hunter2-x9", "card": "4111 1111 1111 1111", "cents": 5}])
    kept = {"password": "[REDACTED]", "card": "[REDACTED card ending 1111]", "cents": 5}
    assert client.observations(action)[0]["records"] == [kept]


def test_observations_are_ordered_by_their_time_and_a_resend_counts_once(client):
    action, now = unique("act"), datetime.now(UTC)
    for source, at in [("second", now), ("first", now - timedelta(minutes=1)), ("second", now)]:
        client.observe(action, source, [], observed_at=at)
    assert [one["source"] for one in client.observations(action)] == ["first", "second"]
    assert client.observations(action.upper()) == []


@pytest.mark.parametrize(
    ("change", "status", "named"),
    [
        ({"records": None}, 400, "records"),
        ({"records": [1]}, 400, "records.0"),
        ({"action_id": ""}, 400, "action_id"),
        ({"record": []}, 400, "record"),
        ({"observed_at": "2999-01-01T00:00:00Z"}, 400, "observed_at"),
        ({"records": [{"text": "x" * 2**20}]}, 413, "larger"),
    ],
)
def test_a_bad_report_is_refused_with_its_cause(server, client, change, status, named):
    action = unique("act")
    reply = server.http.post(
        "/api/v1/observations", json={"action_id": action, "source": "db", "records": []} | change
    )
    assert (reply.status_code, named in reply.json()["detail"], client.observations(action)) == (
        status,
        True,
        [],
    )
