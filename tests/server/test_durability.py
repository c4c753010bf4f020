import json
import resource
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.removal import until
from support.server import RunningServer, refusal_to_start
from support.spans import TestSpan, chat, tool, trace_request


def test_every_acknowledged_span_survives_a_kill_once(own_server):
    acknowledged, unanswered = [], []

    def send_until_killed():
        while True:
            root = TestSpan("agent")
            spans = [root, *(root.child("chat", chat(tokens=(1, 1))) for _ in range(9))]
            try:
                own_server.send(*spans)
            except httpx.TransportError:
                unanswered.append(spans)
                return
            acknowledged.append(spans)
            if len(acknowledged) >= 20:
                own_server.process.kill()

    with ThreadPoolExecutor(4) as pool:
        for sender in [pool.submit(send_until_killed) for _ in range(4)]:
            sender.result()
    own_server.kill()
    own_server.start()
    for spans in unanswered + acknowledged[:3]:
        own_server.send(*spans)
    traces = len(acknowledged) + len(unanswered)
    assert own_server.get("/stats") == {"spans": 10 * traces, "traces": traces}
    assert own_server.get("/runs/overview")["usage"]["input_tokens"] == 9 * traces


def test_a_restart_keeps_what_people_set_and_sweeps_temporary_files(own_server):
    own_server.send(span := TestSpan("chat", chat(tokens=(10**6, 0), model="house-model")))
    own_server.put("/prices/house-model", {"input": 2, "output": 3})
    own_server.put(f"/traces/{span.trace_id}/review", {"outcome": "bad"})
    own_server.process.terminate()
    assert own_server.process.wait(30) == 0
    leftover = own_server.data_dir / "scratch" / "insert"
    leftover.write_text("rows in plain text")
    own_server.start()
    (run,) = own_server.get("/runs")["items"]
    assert (run["usage"]["cost"], run["review"], leftover.exists()) == (2, "bad", False)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_writes_that_fail_give_503_and_lose_nothing(own_server):
    own_server.send(before := TestSpan("before"))
    during = [TestSpan("during", tool("read", {}, "x" * size)) for size in (9_000, 900_000)]
    resource.prlimit(own_server.process.pid, resource.RLIMIT_FSIZE, (512, resource.RLIM_INFINITY))
    for span in during:
        reply = own_server.http.post("/v1/traces", json=trace_request([span]))
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
        assert "File too large" in reply.json()["message"]
    assert own_server.get(before.path)["name"] == "before"
    assert "File too large" in own_server.get("/status")["store_error"]
    assert [own_server.http.get(f"/healthz{probe}").status_code for probe in ("", "?probe=live")] == [
        503,
        200,
    ]
    resource.prlimit(own_server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: own_server.http.get("/healthz").is_success, bool)  # with no span to show it
    own_server.send(*during)
    assert (own_server.get("/runs/overview")["runs"], own_server.get("/status")["store_error"]) == (3, None)


def test_a_disk_below_its_reserve_refuses_spans_and_still_answers_readers(tmp_path):
    with RunningServer(tmp_path) as server:
        server.send(span := TestSpan("kept"))
    with RunningServer(tmp_path, min_free_mib=2**40) as server:
        reply = server.http.post("/v1/traces", json=trace_request([TestSpan("refused")]))
        assert (reply.status_code, "The disk is full" in reply.json()["message"]) == (503, True)
        assert server.http.get("/healthz").status_code == 503
        assert server.search(span.trace_id) == [span.trace_id]
        assert "The disk is full" in server.get("/status")["store_error"]


def test_a_folder_or_port_in_use_is_a_clear_refusal(server, tmp_path):
    assert "Another Butfor server is using" in refusal_to_start(tmp_path, data_dir=server.data_dir)
    assert "Choose another with --port" in refusal_to_start(tmp_path, port=server.port)
    assert "Choose another with --grpc-port" in refusal_to_start(tmp_path, grpc_port=server.grpc_port)


def test_a_folder_of_a_newer_version_is_a_clear_refusal(tmp_path):
    (tmp_path / "butfor.json").write_text(json.dumps({"format": 99}))
    assert "has format 99, from a newer Butfor" in refusal_to_start(tmp_path, data_dir=tmp_path)


def test_somebody_elses_files_are_not_swept(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "scratch" / "thesis.txt").write_text("only copy")
    assert "Choose an empty folder" in refusal_to_start(tmp_path, data_dir=tmp_path)
    assert (tmp_path / "scratch" / "thesis.txt").read_text() == "only copy"


def test_files_that_the_engine_puts_aside_are_reported(own_server):
    own_server.send(TestSpan("work"))
    own_server.kill()
    (damaged,) = (own_server.data_dir / "clickhouse" / "store").glob("*/*/2*/data.bin")
    damaged.write_bytes(b"")
    own_server.start()
    assert "put aside" in own_server.get("/status")["store_error"]
