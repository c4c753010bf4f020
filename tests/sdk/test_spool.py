import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from butfor.sdk.export.spool import Spool


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = gzip.decompress(self.rfile.read(int(self.headers["content-length"])))
        if self.server.status == 200:
            resources = ExportTraceServiceRequest.FromString(body).resource_spans
            self.server.names += [s.name for r in resources for scope in r.scope_spans for s in scope.spans]
        self.server.authorization = self.headers["authorization"]
        self.send_response(self.server.status)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(unserved_programs):
    with HTTPServer(("127.0.0.1", 0), Receiver) as running:
        running.status, running.names = 200, []
        unserved_programs.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        yield running
        running.shutdown()


@pytest.mark.parametrize(("status", "kept"), [(401, 1), (503, 1), (400, 0)])
def test_evidence_is_kept_unless_it_can_never_be_accepted(unserved_programs, receiver, status, kept):
    receiver.status = status
    unserved_programs.run("butfor.init(key='bf_1'); butfor.guardrail('pii').end()")
    assert f"HTTP {status}" in unserved_programs.log
    assert (len(unserved_programs.spooled()), receiver.authorization) == (kept, "Bearer bf_1")


def test_a_full_spool_stays_in_bounds_and_keeps_room_for_intents(unserved_programs, receiver):
    receiver.status = 503
    unserved_programs.run("""
        butfor.init(spool_bytes=20 * 4096)
        for _ in range(50):
            butfor.guardrail("pii").end()
        butfor.action("pay")(lambda: os._exit(0))()
    """)
    assert "is full" in unserved_programs.log
    receiver.status = 200
    unserved_programs.run("butfor.init()")
    assert receiver.names == ["pii"] * 18 + ["intent pay"]


def test_a_damaged_file_costs_no_other(unserved_programs, receiver):
    receiver.status = 503
    unserved_programs.run("butfor.init(); [butfor.guardrail(name).end() for name in 'abcd']")
    _, cut, zeroed, _ = unserved_programs.spooled()
    cut.write_bytes(cut.read_bytes()[:-9])
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    (unserved_programs.spool / "notes.txt").write_text("not ours")
    receiver.status = 200
    unserved_programs.run("butfor.init()")
    assert (receiver.names, unserved_programs.spooled()) == (["a", "d"], [])
    assert (unserved_programs.spool / "notes.txt").exists()


def test_many_threads_lose_nothing(unserved_programs, receiver):
    unserved_programs.run("""
        from concurrent.futures import ThreadPoolExecutor
        butfor.init()
        with ThreadPoolExecutor(8) as pool:
            pool.map(lambda n: (butfor.step if n % 10 else butfor.guardrail)(str(n)).end(), range(2000))
        assert butfor.flush(60)
    """)
    assert sorted(map(int, receiver.names)) == list(range(2000))


def test_a_process_counts_what_others_have_spooled(tmp_path):
    assert Spool(tmp_path, 8192).put(b"x" * 5000, share=1)
    assert not Spool(tmp_path, 8192).put(b"x", share=1)
