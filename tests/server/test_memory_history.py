import pytest
from support.spans import TestSpan, unique

from butfor import Client


@pytest.fixture(scope="module")
def server(unsettled_server):
    return unsettled_server


def memory(operation, key, revision=None, **fields):
    stated = {"operation": operation, "key": key, "revision": revision} | fields
    return {f"butfor.memory.{name}": value for name, value in stated.items() if value is not None}


def run(server, tenant, *uses):
    """The tenant stands on the root alone."""
    root = TestSpan("chat", {"butfor.tenant": tenant} if tenant else {})
    spans = [root.child("memory", use) for use in uses]
    server.send(root, *spans)
    return spans


def history(server, key, **options):
    with Client(server.url) as client:
        return [f"{use['operation']} {use['revision']}" for use in client.memory_history(key, **options)]


def test_a_history_holds_one_tenants_uses_of_exactly_that_key(server):
    key = unique("user/1 'Bank'")
    run(server, "acme", memory("write", key, "1"), memory("write", key.lower(), "9"))
    run(server, "bolt", memory("write", key, "5"))
    run(server, None, memory("write", key, "7"))
    run(server, None, memory("write", key, "6") | {"butfor.tenant": "bolt"})
    run(server, "acme", memory("read", key, "1"), memory("write", key, "2"))

    assert history(server, key, tenant="acme") == ["write 2", "read 1", "write 1"]
    assert history(server, key, tenant="acme", operation="write") == ["write 2", "write 1"]
    assert history(server, key, tenant="bolt") == ["write 6", "write 5"]
    assert history(server, key) == ["write 7"]


def test_a_worker_for_several_tenants_gives_each_its_own(server):
    key, batch = unique("key"), TestSpan("drain queue")
    jobs = [batch.child("job", {"butfor.tenant": tenant}) for tenant in ("acme", "bolt")]
    writes = [parent.child("memory", memory("write", key, str(n))) for n, parent in enumerate([*jobs, batch])]
    server.send(batch, *jobs, *writes)
    assert [history(server, key, tenant=name) for name in ("acme", "bolt", "")] == [
        ["write 0"],
        ["write 1"],
        [],
    ]
    assert server.get(f"{writes[2].path}/memory")["latest_write"] is None


def test_pages_neither_skip_nor_repeat_uses_of_one_instant_or_resent_ones(server):
    key, root = unique("key"), TestSpan("chat")
    writes = [root.child("memory", memory("write", key, str(n)), start_ns=root.start_ns) for n in range(120)]
    server.send(root, *writes)
    server.send(*writes[:30])
    run(server, "bolt", *(memory("write", key, "other") for _ in range(60)))

    assert sorted(history(server, key)) == sorted(f"write {n}" for n in range(120))
    assert server.get("/memory/history", key=key, limit=120)["next_cursor"] is None


@pytest.mark.parametrize(
    "question", [{"key": ""}, {"key": "k", "cursor": "x"}, {"key": "k", "operation": "x"}]
)
def test_a_bad_question_is_refused(server, question):
    assert server.http.get("/api/v1/memory/history", params=question).status_code in (400, 422)


def test_a_read_names_its_writer_and_a_newer_write_that_it_missed(server):
    key = unique("key")
    first, second, _ = run(
        server,
        "acme",
        memory("write", key, "1"),
        memory("write", key, "2", previous_revision="1"),
        memory("write", key, validation="failed"),
    )
    run(server, "bolt", memory("write", key, "1"))
    read, _ = run(server, "acme", memory("read", key, "1"), memory("write", key, "3"))

    past = server.get(f"{read.path}/memory")
    assert (past["tenant"], past["basis"]["span"]["span_id"]) == ("acme", first.span_id)
    assert past["latest_write"]["span"]["span_id"] == second.span_id
    assert server.get(f"{second.path}/memory")["basis"]["span"]["span_id"] == first.span_id
    assert server.get(f"{first.path}/memory")["basis"] is None


def test_a_read_shows_the_replaced_revision_when_its_write_was_not_recorded(server):
    key = unique("key")
    read, write = run(
        server, None, memory("read", key, "4"), memory("write", key, "5", previous_revision="4")
    )
    assert server.get(f"{write.path}/memory")["basis"]["span"]["span_id"] == read.span_id
    assert server.get(f"{read.path}/memory")["basis"] is None
    assert server.http.get(f"/api/v1/traces/{read.trace_id}/spans/{read.parent_id}/memory").status_code == 404
