"""Real processes against the real server."""

import json
import signal
import socket

import pytest
from support.server import RunningServer

REFUND = """
def limit(proposal):
    return butfor.Decision.escalate("large") if proposal.arguments["cents"] > 10_000 else True

@butfor.action(policy=limit, keys=["order"], expected=["order", "cents"], withhold=["iban"], deadline=0)
def issue_refund(order: str, cents: int, idempotency_key: str, iban: str | None = None):
    if os.environ.get("HANG"):
        print(idempotency_key, flush=True)
        sys.stdin.read()
    butfor.current_attempt().committed("re_1")
"""


def explanation(server, trace_id):
    return server.get(f"/traces/{trace_id}/explanation")


def spans_of(server, trace_id):
    rows = server.get(f"/traces/{trace_id}")["spans"]
    return [server.get(f"/traces/{trace_id}/spans/{row['span_id']}") for row in rows]


def names_in(server, trace_id):
    return [row["name"] for row in server.get(f"/traces/{trace_id}")["spans"]]


def observe(server, action, records):
    report = {"action_id": action["id"], "source": "ledger", "records": records}
    server.http.post("/api/v1/observations", json=report).raise_for_status()


def test_init_and_one_decorator_make_a_run(programs, server):
    trace_id = programs.run("""
        butfor.init("support", release="1.4", environment="staging", content_purpose="support quality")

        @butfor.agent(user="u-17", keys={"order": ORDER})
        def answer(question):
            print(butfor.current_step().trace_id)
            return "On Friday."

        answer("Where is my parcel?")
    """)
    assert programs.log == ""
    assert server.search(programs.order) == [trace_id]
    trace = server.get(f"/traces/{trace_id}")
    stated = [trace[name] for name in ("service", "release", "environment", "user_id", "workflow")]
    assert stated == ["support", "1.4", "staging", "u-17", "answer"]
    conversation = server.get(f"/traces/{trace_id}/conversation")["items"]
    assert [turn["parts"][0]["content"] for turn in conversation] == ["Where is my parcel?", "On Friday."]
    assert programs.spooled() == []


@pytest.mark.parametrize("opening", ["butfor.task('refund')", "butfor.agent('with no task id')"])
def test_a_task_over_three_processes_is_one_and_a_batch_does_not_fuse_its_tasks(programs, server, opening):
    proposed = programs.run(
        REFUND,
        f"""
        butfor.init("agent")
        for number in (1, 2):
            with {opening} as step:
                run = issue_refund.propose(f"{{ORDER}}-{{number}}", 48_000)
                run.claim("pending")
                print(step.trace_id, run.token())
        """,
    )
    trace_ids, tokens = zip(*map(str.split, proposed.splitlines()), strict=True)
    messages = programs.run(
        REFUND,
        """
        butfor.init("approvals")
        for approver, token in zip(("maria", "omar"), sys.argv[1:]):
            with issue_refund.resume(token) as run:
                run.approve(approver=approver)
                run.enqueue(print)
        """,
        arguments=tokens,
    )
    programs.run(
        REFUND,
        """
        butfor.init("worker")
        with butfor.step("batch"):
            for message in sys.argv[1:]:
                with issue_refund.resume(message) as run:
                    run.execute()
        """,
        arguments=messages.split(),
    )
    for number, (trace_id, approver) in enumerate(zip(trace_ids, ("maria", "omar"), strict=True), 1):
        [action] = explanation(server, trace_id)["actions"]
        decisions = [(decision["outcome"], decision["approver"]) for decision in action["decisions"]]
        assert decisions == [("escalate", None), ("allow", approver)]
        assert [attempt["transport"] for attempt in action["attempts"]] == ["queued", "ok"]
        assert {attempt["idempotency_key"] for attempt in action["attempts"]} == {action["id"]}
        assert len({attempt["span"]["trace_id"] for attempt in action["attempts"]} | {trace_id}) == 3
        observe(server, action, [{"order": f"{programs.order}-{number}", "cents": 48_000}])
        settled = explanation(server, trace_id)
        assert (settled["actions"][0]["final_state"], settled["root_cause"]) == ("confirmed", None)


def test_a_process_killed_in_mid_write_leaves_its_intent_for_the_next(unserved_programs, server):
    programs = unserved_programs
    with socket.create_server(("127.0.0.1", 0)) as silent:
        programs.url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        source = """
            butfor.init()
            with butfor.task("refund", task_id=f"task-{ORDER}"):
                issue_refund(ORDER, 1250, iban="DE89370400440532013000")
        """
        with programs.start(REFUND, source, HANG="1") as agent:
            key = agent.stdout.readline().strip()
            agent.send_signal(signal.SIGKILL)
    assert server.search(programs.order) == []
    assert all(b"DE89" not in path.read_bytes() for path in programs.spooled())
    assert {path.stat().st_mode & 0o777 for path in programs.spooled()} == {0o600}

    programs.url = server.url
    programs.run("butfor.init()")
    assert programs.spooled() == []
    [trace_id] = server.search(programs.order)
    intent = spans_of(server, trace_id)[-1]
    assert intent["details"]["butfor.action.stage"] == "intent"
    assert intent["attributes"]["butfor.task.id"] == f"task-{programs.order}"
    request = {"order": programs.order, "cents": 1250}
    assert intent["evidence"] == {"butfor.action.arguments": request, "butfor.action.expected": request}
    [action] = explanation(server, trace_id)["actions"]
    assert [(a["outcome"], a["idempotency_key"]) for a in action["attempts"]] == [("unknown", key)]
    assert (action["withheld"], action["final_state"]) == (["iban"], "unverified")
    observe(server, action, [request])
    assert explanation(server, trace_id)["actions"][0]["final_state"] == "confirmed"


def test_spans_wait_while_the_server_is_down(unserved_programs, tmp_path):
    programs, server = unserved_programs, RunningServer(tmp_path)
    programs.url = server.url
    work = """
        butfor.init()
        with butfor.task("refund") as step:
            issue_refund(ORDER, 1250)
        print(step.trace_id, butfor.flush(), flush=True)
    """
    ended, is_sent = programs.run(REFUND, work).split()
    assert is_sent == "False"
    assert programs.log.count("cannot reach") == 1
    waits = "sys.stdin.readline(); print(butfor.flush(60))"
    with programs.start(REFUND, work, waits, BUTFOR_SERVICE="survivor") as survivor:
        running, is_sent = survivor.stdout.readline().split()
        assert is_sent == "False"
        with server:
            assert survivor.communicate("\n", timeout=90)[0].strip() == "True"
            for trace_id in (ended, running):
                assert len(names := names_in(server, trace_id)) == 7
                assert names[0] == "refund"
    assert programs.spooled() == []


def test_spans_for_an_unknown_project_wait_and_the_setting_is_named(programs):
    source = """
        butfor.init()
        with butfor.task("refund"):
            pass
        print(butfor.flush(60))
    """
    assert programs.run(source, BUTFOR_PROJECT="nowhere") == "False"
    assert "check BUTFOR_PROJECT" in programs.log
    assert programs.spooled()


def test_a_server_that_never_answers_holds_up_neither_a_call_nor_the_exit(unserved_programs):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        unserved_programs.url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        source = """
            butfor.init()
            for _ in range(20):
                with butfor.task("refund"):
                    issue_refund(ORDER, 1250)
            print(butfor.flush(0.2), butfor.shutdown(0.2))
        """
        assert unserved_programs.run(REFUND, source) == "False False"
    assert len(unserved_programs.spooled()) == 20 * 6 + 1


HOST = """
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

def host(**options):
    provider, exporter = TracerProvider(**options), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return provider, exporter
"""


@pytest.mark.parametrize("sampler", ["sampling.ALWAYS_OFF", "sampling.DEFAULT_OFF"])
def test_evidence_passes_a_sampler_that_drops_everything(programs, server, sampler):
    exported = programs.run(
        REFUND,
        HOST,
        f"""
        provider, exporter = host(sampler={sampler})
        butfor.init()
        with butfor.task("refund", tenant="acme"):
            butfor.tool("lookup").end()
            with butfor.guardrail("pii", verdict="pass"):
                provider.get_tracer("library").start_span("inside evidence").end()
            issue_refund(ORDER, 1250)
            butfor.claim("succeeded")
            butfor.memory_write("last refund").end()
        print(len(exporter.get_finished_spans()))
        """,
    )
    assert exported == "0"
    [trace_id] = server.search(programs.order)
    stages = [f"{stage} issue_refund" for stage in ("propose", "normalize", "authorize", "intent", "execute")]
    assert names_in(server, trace_id) == ["pii", "issue_refund", *stages, "reply", "write memory"]
    assert server.get(f"/traces/{trace_id}")["tenant"]["value"] == "acme"


def test_it_joins_the_hosts_provider_whose_limits_do_not_cut_evidence(programs, server):
    exported = programs.run(
        REFUND,
        HOST,
        """
        import json
        provider, exporter = host(span_limits=SpanLimits(max_attribute_length=20))
        butfor.init(content_purpose="debugging")
        assert trace.get_tracer_provider() is provider
        with provider.get_tracer("web").start_as_current_span("POST /chat"):
            with butfor.agent("support", input="private words", role="clerk"):
                issue_refund(ORDER, 1250)
        print(json.dumps({span.name: dict(span.attributes) for span in exporter.get_finished_spans()}))
        """,
    )
    assert json.loads(exported)["support"]["butfor.agent.role"] == "clerk"
    assert "private words" not in exported
    [trace_id] = server.search(programs.order)
    assert sorted(names_in(server, trace_id)) == sorted(json.loads(exported))
    assert spans_of(server, trace_id)[1]["input"] == "private words"
    assert explanation(server, trace_id)["actions"][0]["arguments"]["order"] == programs.order


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_child_process_sends_its_spans_and_not_its_parents(programs, server, method):
    trace_id = programs.run(
        REFUND,
        f"""
        import multiprocessing
        butfor.init()

        def work(headers):
            with butfor.from_headers(headers), butfor.step("in the child"):
                issue_refund(ORDER, 1250)

        if __name__ == "__main__":
            with butfor.task("parent") as step:
                butfor.step("before").end()
                child = multiprocessing.get_context("{method}").Process(target=work, args=[butfor.headers()])
                child.start()
                child.join()
                butfor.step("after").end()
            print(step.trace_id)
        """,
    )
    rows = server.get(f"/traces/{trace_id}")["spans"]
    assert [row["name"] for row in rows if row["depth"] == 1] == ["before", "in the child", "after"]
    assert len(rows) == 10


def test_forking_while_spans_are_being_sent(programs, server):
    trace_id = programs.run("""
        butfor.init(content_purpose="testing")
        with butfor.task("parent") as step:
            for number in range(6):
                for _ in range(30):
                    butfor.step("busy", input=f"password={number}x " * 50, detached=True).end()
                butfor.flush(0.002)
                if (child := os.fork()) == 0:
                    butfor.guardrail("in a child", reason="password=hunter2x").end()
                    os._exit(0 if butfor.flush(60) else 1)
                assert os.waitpid(child, 0)[1] == 0
        print(step.trace_id if butfor.flush(60) else "")
    """)
    assert names_in(server, trace_id) == ["parent"] + ["in a child"] * 6


def test_a_spool_that_cannot_be_written_loses_nothing_while_the_server_is_up(programs, server):
    programs.spool.write_text("a file, where a folder should be")
    programs.run(REFUND, "butfor.init(); issue_refund(ORDER, 1250)")
    assert "cannot write to its spool" in programs.log
    assert len(names_in(server, *server.search(programs.order))) == 6


def test_the_sdk_needs_nothing_of_the_server(programs):
    loaded = programs.run("""
        [getattr(butfor, name) for name in butfor.__all__]
        butfor.init()
        butfor.step("work").end()
        assert butfor.flush(60)
        print(*sys.modules)
    """)
    heavy = {"butfor.server", "fastapi", "pydantic", "sqlalchemy", "orjson", "msgspec", "grpc", "pytest"}
    assert not heavy & set(loaded.split())


def test_the_sdks_own_requests_stay_out_of_the_applications_log(programs, server):
    programs.run(f"""
        import httpx, logging
        logging.basicConfig(level=logging.INFO)
        butfor.init("support")
        with butfor.task("work"):
            httpx.get("{server.url}/healthz", trust_env=False)
        butfor.flush()
    """)
    assert ("/healthz" in programs.log, "/v1/traces" in programs.log) == (True, False)
