import json

import pytest
from support.server import free_port
from support.spans import TestSpan, agent, chat, say, tool, unique


def refund_run(server, workflow, order, *, refunds=1, mentions=None):
    question = f"Refund {order}"
    root = TestSpan(
        "run", agent(workflow, question, "Refunded") | {"butfor.key.order": order}, duration_ms=900
    )
    server.send(
        root,
        root.child("chat", chat([say("user", question)], [say("assistant", "Refunded")], (1000, 100))),
        root.child("lookup", tool("lookup_order", {"order": order}, {"total": 59.9, "related": mentions})),
        *(
            root.child("refund", tool("issue_refund", {"order": order, "amount": 59.9}))
            for _ in range(refunds)
        ),
    )
    return root.trace_id


@pytest.fixture
def workflow():
    return unique("flow")


def test_explain_takes_an_id_a_key_or_a_page_address(server, butfor, workflow):
    order = unique("A")
    trace_id = refund_run(server, workflow, order)
    page = f"{server.url}/runs/{trace_id}/explanation"
    for name in (trace_id, f" {trace_id.upper()} ", order, page):
        result = butfor("explain", name)
        assert (result.stdout.splitlines()[-1], result.stderr) == (page, "")
    assert server.get(f"/traces/{trace_id}/explanation")["account"]["asked"]["text"] in result.stdout
    assert "amount  59.9 ←" in result.stdout


def test_explain_chooses_the_run_that_went_wrong_and_says_so(server, butfor, workflow):
    for _ in range(6):
        refund_run(server, workflow, unique("A"))
    order = unique("A")
    doubled = refund_run(server, workflow, order, refunds=2)
    follow_up = refund_run(server, unique("status"), order, refunds=0)
    bystander = refund_run(server, workflow, unique("A"), mentions=order)

    result = butfor("explain", order, "--json")
    assert json.loads(result.stdout) == {"trace_id": doubled, **server.get(f"/traces/{doubled}/explanation")}
    assert f"2 runs match '{order}'. Chose {doubled}" in result.stderr
    assert follow_up in result.stderr
    assert bystander not in result.stderr


def test_baselines_are_named_by_id_or_key(server, butfor, workflow):
    order = unique("A")
    first, second, run = (refund_run(server, workflow, key) for key in (order, unique("A"), unique("A")))
    reply = json.loads(butfor("explain", run, "--baseline", order, "--baseline", second, "--json").stdout)
    assert set(reply["baselines"]) == {first, second}


@pytest.mark.parametrize("command", ["explain", "show"])
@pytest.mark.parametrize(
    ("name", "message", "status"), [("e" * 32, "No run at", 3), (" ", "Give a trace id", 2)]
)
def test_a_run_that_is_not_there_is_an_error(butfor, command, name, message, status):
    assert message in butfor(command, name, status=status).stderr


def test_search_and_runs_list_newest_first_and_say_when_there_are_more(server, butfor, workflow):
    order = unique("A")
    older, newer = (refund_run(server, workflow, order) for _ in range(2))
    assert [line.split()[0] for line in butfor("search", order).stdout.splitlines()] == ["Run", newer, older]
    cut_short = butfor("runs", f"workflow = {workflow}", "--order", "oldest", "-n", "1", "--json")
    assert [run["trace_id"] for run in json.loads(cut_short.stdout)] == [older]
    assert "More than 1 match" in cut_short.stderr
    assert newer in butfor("runs", f"workflow = {workflow}", "--since", "2h").stdout
    assert butfor("runs", f"workflow = {workflow}", "--until", "2020-01-01").stderr == "No run matches.\n"
    assert "neither an age" in butfor("runs", "--since", "last week", status=2).stderr


def test_a_narrow_terminal_keeps_ids_whole_and_rows_on_one_line(server, butfor):
    order = unique("A")
    trace_id = refund_run(server, "a very long name for a workflow " * 3, order)
    _, row = butfor("search", order, COLUMNS="80").stdout.splitlines()
    assert row.startswith(f"{trace_id} ")
    assert len(row) <= 80


def test_a_filters_mistake_is_pointed_at(butfor):
    lines = butfor("runs", 'user = "田中" and colour = red', status=3).stderr.splitlines()
    assert lines[-2:] == ['  user = "田中" and colour = red', " " * 20 + "^^^^^^"]
    assert "workflow" in butfor("runs", "--fields").stdout


def test_show_prints_the_tree_the_conversation_or_a_span(server, butfor, workflow):
    trace_id = refund_run(server, workflow, unique("A"))
    tree = butfor("show", trace_id).stdout
    steps = [line for line in tree.splitlines() if "├" in line or "└" in line]
    assert [step.split()[1:3] for step in steps] == [
        ["├", "chat"],
        ["├", "lookup_order"],
        ["└", "issue_refund"],
    ]
    assert steps[0].endswith("1,000 → 100  $0.0002")
    assert '"amount": 59.9' in butfor("show", steps[2].split()[0]).stdout
    assert "assistant  Refunded" in butfor("show", trace_id, "--conversation").stdout
    assert json.loads(butfor("show", trace_id, "--json").stdout) == server.get(f"/traces/{trace_id}")


def test_review_marks_one_run_and_never_guesses(server, butfor, workflow):
    order = unique("A")
    first, second = (refund_run(server, workflow, order) for _ in range(2))

    def marks():
        return [server.get(f"/traces/{trace_id}")["review"] for trace_id in (first, second)]

    assert "Name one of them" in butfor("review", order, "bad", status=3).stderr
    butfor("review", first, "bad")
    assert marks() == ["bad", None]
    butfor("review", first, "clear")
    assert marks() == [None, None]


def test_a_price_is_set_used_listed_and_removed(server, butfor):
    model = unique("acme/model")
    butfor(
        "prices",
        "set",
        model,
        "--input-usd",
        "0.075",
        "--output-usd",
        "2",
        "--url",
        server.url,
        BUTFOR_URL="ftp://",
    )
    call = TestSpan("chat", chat(tokens=(1_000_000, 1_000_000), model=model))
    server.send(call)
    assert server.get(f"/traces/{call.trace_id}")["usage"]["cost"] == pytest.approx(2.075)
    assert f"{model} $0.075 $2.00 as input" in " ".join(butfor("prices").stdout.split())
    butfor("prices", "unset", model)
    assert "set no price" in butfor("prices", "unset", model, status=3).stderr


def test_a_tools_effect_is_declared_and_taken_back(server, butfor):
    name = unique("get_and_shred")
    server.send(TestSpan("tool", tool(name, {})))
    butfor("tools", "set", name, "write")
    assert f"{name} write 1 you declared it" in " ".join(butfor("tools").stdout.split())
    butfor("tools", "unset", name)
    assert [one["basis"] for one in json.loads(butfor("tools", "--json").stdout) if one["name"] == name] == [
        "name"
    ]


def test_status_shows_senders_and_refusals(server, butfor):
    service = unique("service")
    server.send(TestSpan("run", resource={"service.name": service}))
    server.http.post("/v1/traces", content=b"{", headers={"content-type": "application/json"})
    output = butfor("status").stdout
    assert all(word in output for word in ("healthy", service, "Refused", f"port {server.grpc_port}"))


def test_without_a_server_a_command_says_how_to_start_one(butfor):
    assert "butfor serve" in butfor("runs", "--url", f"127.0.0.1:{free_port()}", status=3).stderr


@pytest.mark.parametrize(
    "command", [["explain"], ["search"], ["show"], ["show", "--conversation"], ["show", "--json"]]
)
def test_recorded_text_is_never_markup_or_a_control_code(server, butfor, command):
    odd = "[red]x[/] :smile: \x1b[2J\x07\x9b\r\u202e"
    root = TestSpan(odd, agent(odd, odd, odd) | {"user.id": odd, "butfor.key.order": odd})
    write = root.child(odd, tool(f"send {odd}", {odd: odd}, odd), error=odd)
    server.send(
        root, write, root.child("chat", chat([say("user", odd)], [say("assistant", odd)], (1, 1), odd))
    )
    for name in (root.trace_id, write.span_id):
        output = butfor(*command, name).stdout_bytes.decode()
        assert "[red]x[/] :smile:" in output
        assert not set(output) & set("\x1b\x07\x9b\r\u202e")


def test_explain_writes_a_report(server, butfor, workflow, tmp_path):
    for _ in range(4):
        refund_run(server, workflow, unique("A"))
    doubled = refund_run(server, workflow, unique("A"), refunds=2)
    butfor("explain", doubled, "--output", str(tmp_path / "report.html"))
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert server.get(f"/traces/{doubled}/explanation")["root_cause"]["headline"] in report
    assert "First divergence" in report
    refused = butfor("explain", doubled, "--output", str(tmp_path / "absent" / "report.html"), status=3)
    assert "Cannot write" in refused.stderr
