from pathlib import Path

import pytest
from support.guarded import figures_in, runs_of
from support.projects import Project
from support.removal import settle

from butfor import Client

CAPTURES = Path(__file__).parents[1] / "dialects" / "captures" / "guardrails"


@pytest.fixture
def client(shop):
    with Client(shop.admin.server.url, key=shop.admin.key) as opened:
        yield opened


def counts(figures):
    return {figure["id"]: figure["count"] for figure in figures}


def test_each_version_has_its_own_figures(shop, client):
    listed = {(one["name"], one["version"]): one for one in client.guardrails.all()["items"]}
    assert list(listed) == [("limit", "1"), ("limit", "2"), ('pii "strict"', "1")]
    first, second = listed["limit", "1"], listed["limit", "2"]
    assert (first["modes"], first["targets"], second["modes"]) == (
        ["enforcing"],
        ["tool_arguments"],
        ["shadow"],
    )
    assert [first[name]["count"] for name in ("activations", "passed", "failed", "errors")] == [10, 6, 3, 1]
    assert counts(first["enforced"] + first["unenforced"]) == {"enforced.block": 3, "failed_open": 1}
    assert [(one["label"], one["count"]) for one in second["unenforced"]] == [("would have blocked", 1)]
    assert runs_of(shop.admin, first["failed"]) == shop.ids("blocked", "overridden", "observed")


@pytest.mark.parametrize(
    ("given", "passing"),
    [("tenant = acme or release = 1.0", ["passed", "old"]), ("guardrail.target = output", ["mixed"])],
)
def test_figures_keep_to_the_filter_that_was_given(shop, client, given, passing):
    found = client.guardrails.all(given)
    assert runs_of(shop.admin, found["items"][0]["passed"]) == shop.ids(*passing)
    assert all(len(runs_of(shop.admin, figure)) == figure["runs"] for figure in figures_in(found))


def test_pages_of_activations_hold_each_once(shop, client):
    whole, paged, cursor = list(client.guardrails.activations()), [], {}
    while cursor is not None:
        page = shop.admin.get("/guardrails/activations", limit=1, **cursor)
        paged += page["items"]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert paged == whole
    assert len({one["span_id"] for one in whole}) == len(whole) == 12
    assert shop.admin.request("GET", "/guardrails/activations", cursor="x").status_code == 400


def test_a_reason_takes_the_right_to_content_and_a_tenant_sees_its_own(shop):
    for role, reason in ("developer", "It pays a stranger."), ("viewer", None):
        caller = shop.project.caller(role, tenant="acme")
        [one] = caller.get("/guardrails/activations", name="limit", enforced="block")["items"]
        assert ({one["trace_id"]}, one["subject"], one["reason"]) == (shop.ids("blocked"), "refund", reason)
        assert [row["activations"]["count"] for row in caller.get("/guardrails")["items"]] == [2]


def test_a_tool_that_a_frameworks_guardrail_rejected_did_not_run(guarded_server):
    admin = Project(guarded_server).caller("admin")
    body, protobuf = (CAPTURES / "openai-agents-otel.pb").read_bytes(), "application/x-protobuf"
    admin.http.post("/v1/traces", content=body, headers={"Content-Type": protobuf}).raise_for_status()
    settle(admin)
    assert admin.get("/guardrails/activations", enforced="block", target="tool_arguments")["items"]
    assert admin.get("/runs", filter="write.outcome = blocked")["items"]
    assert not admin.get("/runs", filter="write.guard = overridden or cause = authorization_failure")["items"]
