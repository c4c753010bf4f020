from datetime import UTC, datetime

import pytest
from support.server import RunningServer
from support.spans import TestSpan, agent, chat, tool, unique

NOON = int(datetime(2025, 3, 14, 12, tzinfo=UTC).timestamp()) * 10**9
HOUR = 3600 * 10**9


def run(name, hour, *, seconds, user, session, release="1.0", tools=(), tokens=None, error=None, extra=None):
    context = {"user.id": user, "session.id": session, "butfor.workflow": "support"}
    root = TestSpan(
        name,
        agent("helper", f"question of {name}", f"answer to {name}") | context | (extra or {}),
        start_ns=NOON + hour * HOUR,
        duration_ms=seconds * 1000,
        error=error,
        resource={"service.name": "shop", "service.version": release, "host.name": f"host-{name}"},
    )
    steps = [tool(tool_name, {"order": f"{name}-7"}) for tool_name in tools] + [chat(tokens=tokens)] * bool(
        tokens
    )
    return [root, *(root.child("step", step, start_ns=root.start_ns + n) for n, step in enumerate(steps))]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    marks = {
        "butfor.key.order": "A-1",
        "butfor.artifact.prompt.main": "12",
        "http.status": 503,
        "tags": ["vip", "eu"],
    }
    runs = [
        run("ant", 0, seconds=1, user="ann", session="s1", tools=["find_order"], tokens=(1_000_000, 0)),
        run(
            "bee",
            1,
            seconds=3,
            user="ann",
            session="s1",
            tools=["find_order", "refund"],
            tokens=(4_000_000, 10),
        ),
        run("cat", 2, seconds=90, user="ann", session="s2", release="2.0", error="gave up", extra=marks),
        run("dog", 24, seconds=2, user='o\'b "x"', session="s3", release="2.0", tools=["refund"]),
    ]
    with RunningServer(tmp_path_factory.mktemp("lists"), settle_seconds=0) as server:
        server.send(*(span for spans in runs for span in spans))
        server.put(f"/traces/{runs[0][0].trace_id}/review", {"outcome": "good"})
        server.put(f"/traces/{runs[1][0].trace_id}/review", {"outcome": "bad"})
        server.settle()  # the run that is marked bad gets a cause, and then counts as failed
        yield server


def names(server, **params):
    return " ".join(found["name"] for found in server.get("/runs", **params)["items"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "dog cat bee ant"),
        ("status = error", "cat"),
        ("STATUS != Error AND release=2.0", "dog"),
        ("name = ant or name = bee and status = error", "ant"),
        ("(name = ant or name = cat) and not status = error", "ant"),
        ("name in (ant, 'dog')", "dog ant"),
        ("name not in (ant, dog)", "cat bee"),
        ("name ~ A", "cat ant"),
        ("name !~ a", "dog bee"),
        ("tool = refund", "dog bee"),
        ("tool != refund", "cat ant"),
        ("model ~ 4o", "bee ant"),
        ("duration >= 3s and duration < 1.5m", "bee"),
        ("cost > $0.5", "bee"),
        ("not cost > 0.5", "dog cat ant"),
        ("tokens = 4000010", "bee"),
        ("errors > 0 or spans > 3", "cat bee"),
        ("started = 2025-03-14", "cat bee ant"),
        ("started > 2025-03-14", "dog"),
        ("started < 2025-03-14T14:30+01:00", "bee ant"),
        ("started = 20250314", "cat bee ant"),
        ("started > -2h", ""),
        ("review = good", "ant"),
        ("review in (bad, none)", "dog cat bee"),
        ("key.order = A-1", "cat"),
        ("artifact.prompt.main > 9", "cat"),
        ("attr.http.status >= 500", "cat"),
        ("attr.http.status = 503", "cat"),
        ("attr.tags = vip", "cat"),
        ("attr.host.name = host-bee", "bee"),
        ("attr.gen_ai.usage.output_tokens = 10", "bee"),
        ("attr.gen_ai.tool.call.arguments ~ dog-7", "dog"),
        ("attr.nothing != 1", "dog cat bee ant"),
        ("text ~ bee-7 and session = s1", "bee"),
        (r'user = "o\'b \"x\""', "dog"),
        ('name = "\') OR 1=1 --"', ""),
        ("name = notable or name = order or name = inner", ""),
    ],
)
def test_filters(shop, text, expected):
    assert names(shop, filter=text) == expected


@pytest.mark.parametrize(
    ("text", "mistake", "advice"),
    [
        ("staus = error", "staus", "Did you mean status?"),
        ("http.status = 500", "http.status", "attr.http.status"),
        ("key. = 1", "key.", "A name must follow"),
        ("status = failed", "failed", "ok, error or paused"),
        ("status error", "error", "an operator"),
        ("name = two words", "words", "quotation marks"),
        ("name = 'open", "'open", "never closed"),
        ("cost => 1", "=>", "no operator"),
        ("cost ~ 1", "~", "only with"),
        ("cost > cheap", "cheap", "not a number"),
        ("cost > nan", "nan", "not a number"),
        ("duration > 2", "2", "its unit"),
        ("started > yesterday", "yesterday", "not a time"),
        ("name = a and", "", "ends too soon"),
        ("(name = a", "", "“)”"),
        ("name = a)", ")", "Expected"),
        ("not " * 900 + "name = a", "not " * 900 + "name = a", "at most 20 levels"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_points_at_the_mistake(shop, text, mistake, advice):
    reply = shop.http.get("/api/v1/runs", params={"filter": text})
    assert (reply.status_code, reply.headers["Content-Type"]) == (400, "application/problem+json")
    problem = reply.json()
    assert text[problem["position"] :][: problem["length"]] == mistake
    assert advice in problem["detail"]


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("newest", "dog cat bee ant"),
        ("oldest", "ant bee cat dog"),
        ("slowest", "cat bee dog ant"),
        ("costliest", "bee ant"),
    ],
)
def test_each_order_pages_through_all_runs(shop, order, expected):
    found, cursor = [], ""
    while cursor is not None:
        page = shop.get("/runs", order=order, limit=1, cursor=cursor)
        found += [item["name"] for item in page["items"]]
        cursor = page["next_cursor"]
    assert (" ".join(found)[: len(expected)], len(set(found))) == (expected, 4)


def test_a_listed_run(shop):
    (found,) = shop.get("/runs", filter="name = bee")["items"]
    assert (found["input_preview"], found["output_preview"]) == ("question of bee", "answer to bee")
    assert (found["tools"], found["review"], found["started_at"]) == (
        ["find_order", "refund"],
        "bad",
        "2025-03-14T13:00:00Z",
    )
    assert found["usage"]["cost"] == pytest.approx(0.600006)


def test_the_overview(shop):
    overview = shop.get("/runs/overview", since="2025-03-14T12:00:00Z", until="2025-03-15T00:00:00Z")
    assert (overview["runs"], overview["failed"], overview["median_ms"]) == (3, 2, 3000)
    filled = [(b["start"][11:16], b["runs"], b["failed"]) for b in overview["buckets"] if b["runs"]]
    assert filled == [("12:00", 1, 0), ("13:00", 1, 1), ("14:00", 1, 1)]
    assert shop.get("/runs/overview", filter="name = none")["usage"]["cost"] is None
    assert (
        len(shop.get("/runs/overview", since="0001-01-01T00:00:00Z", until="9999-01-01T00:00:00Z")["buckets"])
        <= 82
    )


def test_sessions_and_users(shop):
    first = shop.get("/sessions", limit=2)
    (last,) = shop.get("/sessions", cursor=first["next_cursor"])["items"]
    assert [group["id"] for group in first["items"]] == ["s3", "s2"]
    assert (last["id"], last["runs"], last["user_id"], last["first_input"]) == (
        "s1",
        2,
        "ann",
        "question of ant",
    )
    users = shop.get("/users")["items"]
    assert [(u["id"], u["runs"], u["failed"], u["sessions"]) for u in users] == [
        ('o\'b "x"', 1, 0, 1),
        ("ann", 3, 2, 2),
    ]


def test_suggestions(shop):
    assert shop.get("/filter/values", field="tool", prefix="RE")["items"] == ["refund"]
    assert shop.get("/filter/values", field="key.")["items"] == ["order"]
    assert shop.get("/filter/values", field="key.order")["items"] == ["A-1"]
    for field in shop.get("/filter/fields")["items"]:
        assert isinstance(shop.get("/filter/values", field=field["name"])["items"], list)


@pytest.mark.parametrize(
    "params", [{"cursor": "nonsense"}, {"limit": 0}, {"order": "best"}, {"since": "soon"}], ids=str
)
def test_a_bad_parameter_is_named(shop, params):
    reply = shop.http.get("/api/v1/runs", params=params)
    assert (reply.status_code, next(iter(params)) in reply.json()["detail"]) == (400, True)


@pytest.mark.parametrize(
    ("address", "said"),
    [
        (
            "/users?fitler=x",
            "“fitler”. This route takes cursor, filter, limit, since, until.",
        ),
        ("/stats?since=2025-03-14", "no query parameter “since”. This route takes none."),
        ("/runs?filter=name=ant&filter=name=bee", "“filter” can be given only once."),
    ],
)
def test_a_parameter_that_would_be_ignored_is_refused(shop, address, said):
    reply = shop.http.get(f"/api/v1{address}")
    assert (reply.status_code, reply.json()["detail"].endswith(said)) == (400, True)


def test_a_late_root_changes_the_run_and_does_not_add_one(server):
    root = TestSpan("agent", {"session.id": (session := unique("s"))})
    server.send(root.child("chat", chat(tokens=(5, 1))))
    assert names(server, filter=f"trace = {root.trace_id}") == "chat"
    server.send(root)
    assert names(server, filter=f"trace = {root.trace_id}") == "agent"
    assert server.get("/runs/overview", filter=f"session = {session}")["usage"]["input_tokens"] == 5


def test_a_price_reaches_past_runs_until_it_is_removed(server):
    model = unique("lab/model")
    server.send(span := TestSpan("chat", chat(tokens=(2_000_000, 1_000_000), model=model)))

    def costs():
        (listed,) = server.get("/runs", filter=f"model = {model}")["items"]
        return listed["usage"]["cost"], server.get(f"/traces/{span.trace_id}")["usage"]["cost"]

    assert costs() == (None, None)
    server.put(f"/prices/{model}", {"input": 1, "output": 5})
    assert costs() == (7, 7)
    assert server.http.put(f"/api/v1/prices/{model}", json={"input": -1, "output": 5}).status_code == 400
    assert [server.http.delete(f"/api/v1/prices/{model}").status_code for _ in range(2)] == [204, 404]
    assert costs() == (None, None)


def test_a_declared_effect_goes_before_the_name(server):
    name = unique("crm/get_lock")
    server.send(TestSpan("tool", tool(name, {})))

    def listed():
        return next(
            (t["effect"], t["basis"], t["runs"]) for t in server.get("/tools")["items"] if t["name"] == name
        )

    assert listed() == ("read", "name", 1)
    server.put(f"/tools/{name}", {"effect": "write"})
    assert listed() == ("write", "declared", 1)
    server.http.delete(f"/api/v1/tools/{name}").raise_for_status()
    assert listed() == ("read", "name", 1)


def test_a_time_ago_as_long_as_a_date_is_no_whole_day(server):
    server.send(span := TestSpan(unique("run")))
    found = server.get("/runs", filter=f"name = {span.name} and started > -7200000ms")["items"]
    assert [run["trace_id"] for run in found] == [span.trace_id]
