import pytest
from support.clickhouse import database_of
from support.cluster import RunningCluster
from support.projects import Project
from support.removal import settle, until
from support.server import refusal_to_start
from support.spans import TestSpan, agent, chat, tool, trace_request, unique


def shards_of(cluster, spans):
    wanted = ", ".join(f"'{span.trace_id}'" for span in spans)
    local = f"{database_of(cluster.stores)}_local"
    counts = [
        node.query(f"SELECT count() FROM spans WHERE trace_id IN ({wanted})", local)
        for node in cluster.services.clickhouse.nodes
    ]
    return [int(count) for ((count,),) in counts]


def test_a_task_that_reaches_several_processes_and_shards_is_one_task(cluster):
    admin = Project(cluster).caller("admin")
    task, callers = {"butfor.task.id": unique("task")}, [admin.at(member) for member in cluster.members]
    names = [f"update_part_{letter}" for letter in "abcdefghijklmnopqrst"]
    writes = [TestSpan(name, tool(name, {}) | task) for name in names]
    for half, caller in zip((writes[:10], writes[10:]), callers, strict=True):
        caller.send(*half)
        for reader in callers:  # each of which then has the task as it is so far in its cache
            steps = reader.get(f"/traces/{writes[0].trace_id}/comparison")["steps"]
            assert (
                sorted(step["name"] for step in steps if step["run"]) == names[: writes.index(half[-1]) + 1]
            )
    on_each = shards_of(cluster, writes)
    assert (sum(on_each), min(on_each) > 0) == (20, True)
    settle(admin)
    first, second = (caller.get(f"/traces/{writes[0].trace_id}/explanation") for caller in callers)
    assert first == second


def test_a_trace_that_is_sent_to_both_processes_counts_once_in_each(cluster):
    admin = Project(cluster).caller("admin")
    first, second = (admin.at(member) for member in cluster.members)
    root = TestSpan("run", agent("orders"))
    early, late = (root.child("chat", chat(tokens=(tokens, 1))) for tokens in (10, 200))
    first.send(root, early)
    assert second.get("/runs")["items"][0]["usage"]["input_tokens"] == 10
    second.send(early, late)
    for reader in first, second:
        (run,) = reader.get("/runs")["items"]
        assert (run["usage"]["input_tokens"], reader.get("/stats")["spans"]) == (210, 3)


def test_each_role_does_its_own_part_alone(tmp_path):
    with RunningCluster(tmp_path, roles=("Ingest", "web", "worker"), settle_seconds=0) as cluster:
        ingest, web, worker = cluster.members
        request = trace_request([failed := TestSpan("run", agent("orders"), error="The till is shut")])
        sent = [member.http.post("/v1/traces", json=request).status_code for member in cluster.members]
        read = [member.http.get(f"/api/v1{failed.path}") for member in cluster.members]
        assert (sent, [reply.status_code for reply in read]) == ([200, 421, 421], [421, 200, 421])
        assert read[0].json()["detail"] == "This request is for a Butfor process with the role web."
        assert [member.http.get("/healthz").status_code for member in cluster.members] == [200] * 3
        web.settle()

        worker.kill()
        ingest.send(TestSpan("run", agent("orders")))
        assert len(web.get("/runs")["items"]) == 2
        assert web.get("/incidents")["lag_seconds"] > 0
        worker.start()
        until(lambda: web.get("/incidents")["lag_seconds"], lambda lag: lag == 0)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"s3_url": "s3://butfor"}, "Set BUTFOR_POSTGRES_URL and BUTFOR_CLICKHOUSE_URL too."),
        ({"roles": "web"}, "A data folder serves one process, which needs every role."),
        ({"roles": "web,pages"}, "BUTFOR_ROLES: Input should be 'ingest', 'web' or 'worker'."),
    ],
)
def test_half_a_cluster_is_refused(tmp_path, settings, said):
    assert said in refusal_to_start(tmp_path, **settings)


def test_a_key_is_not_changed_under_running_processes(tmp_path, cluster):
    said = refusal_to_start(tmp_path, **cluster.stores, encryption_key="a-new-key-for-tests-Zr8Lp2Xv9Kd4")
    assert "Stop them all before you switch encryption on" in said


def test_a_session_begins_with_its_first_run_on_whichever_shard(cluster):
    admin = Project(cluster).caller("admin")
    sessions = [f"session-{number}" for number in range(20)]
    admin.send(
        *(
            TestSpan("run", agent("orders", question) | {"session.id": session})
            for session in sessions
            for question in ("first", "second")
        )
    )
    listed = {one["id"]: one["first_input"] for one in admin.get("/sessions")["items"]}
    assert listed == dict.fromkeys(sessions, "first")
