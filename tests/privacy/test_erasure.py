"""An erasure waits some seconds for the engine to delete files, so those of this module begin together."""

import time
from types import SimpleNamespace

import pytest
from support.desk import Run
from support.projects import Project
from support.removal import audit, completed, log, observe, settle, spans_of, until
from support.spans import TestSpan, chat, say, unique

APPROVER, ACTION, STAGE = "butfor.decision.approver", "butfor.action.id", "butfor.action.stage"


def run_of(user, question="Pay me back.", **context):
    return Run(
        question, {"user.id": user} | {f"butfor.{name}".replace("_", "."): v for name, v in context.items()}
    )


def batch(admin):
    """One worker's trace carries out the actions of two people, and another has a branch for each."""
    gone, kept = (
        run_of(user, task_id=unique("task")).propose(to="x").decide() for user in ("user-one", "user-two")
    )
    worker, fan = TestSpan("batch", links=[gone.root, kept.root]), TestSpan("fan")
    spans = [*gone.spans, *kept.spans, worker, fan]
    for name, run in ("one", gone), ("two", kept):
        execution = worker.child(f"execute {name}", {ACTION: run.action_ids[0], STAGE: "execute"})
        branch = fan.child(f"branch {name}", {"user.id": f"user-{name}"})
        spans += [execution, execution.child(f"http {name}"), branch, branch.child(f"leaf {name}")]
        observe(admin, run.action_ids[0], {"to": "x"})
    admin.send(*spans)
    return {"user_id": "user-one"}, {"gone": gone, "kept": kept, "worker": worker, "fan": fan, "spans": spans}


def approver(admin):
    customer = run_of("customer-1", task_id="task-1").propose(to="x")
    review = TestSpan("review", {"user.id": "bob", "butfor.task.id": "task-1", "input.value": "bobsnotes"})
    decision = {ACTION: customer.action_ids[0], STAGE: "authorize", "butfor.decision.outcome": "allow"}
    decided = review.child("authorize", decision | {APPROVER: "bob", "user.id": "bob"})
    admin.send(*customer.execute().spans, review, decided)
    return {"user_id": "bob"}, {"customer": customer, "review": review}


def tenants(admin):
    runs = {
        name: run_of("user-12345", tenant=name).call("note", {"for": "user-12345"})
        for name in ("acme", "globex")
    }
    admin.send(*runs["acme"].spans, *runs["globex"].spans)
    return {"user_id": "user-12345", "tenant": "acme"}, runs


def short_id(admin):
    gone, kept = run_of("42"), run_of("43").call("pay", {"amount": 42})
    for run in gone, kept:
        run.root.attributes["session.id"] = "default"
    nobodys = TestSpan("cron", {"session.id": "default"})
    admin.send(*gone.spans, *kept.spans, nobodys)
    return {"user_id": 42}, {"gone": gone, "kept": kept, "nobodys": nobodys}


def alike(admin):
    runs = [
        run_of(user)
        for user in ("Ann@x.example", "ann@x.example", "jo.ann@x.example", "user-77", "user-77-b")
    ]
    admin.send(*(run.root for run in runs))
    return {"user_id": "ANN@x.example", "identifiers": ["user-77"]}, {"runs": runs}


def pseudonyms(admin):
    before = run_of("eve@x.example")
    admin.send(before.root)
    admin.put("/capture/policy", {"personal_data": {"email": "pseudonymise"}})
    after, other = run_of("eve@x.example").pay(to="eve@x.example"), run_of("user-2", "Ask eve@x.example")
    admin.send(*after.spans, other.root)
    pseudonym = admin.get(f"/traces/{after.trace_id}")["user_id"]
    return {"user_id": "eve@x.example"}, {
        "before": before,
        "after": after,
        "other": other,
        "pseudonym": pseudonym,
    }


def in_flight(admin):
    """The span that names the user ends last."""
    run = run_of("user-late").step("chat", chat([say("user", "early words")]))
    admin.send(run.spans[1])
    return {"user_id": "user-late"}, {"run": run}


def held(admin):
    disputed, plain = run_of("user-held", task_id="task-1").pay(to="x"), run_of("user-held")
    witness = run_of("user-other", "About user-held", task_id="task-2")
    admin.send(*disputed.spans, plain.root, witness.root)
    observe(admin, disputed.action_ids[0], {"to": "x"})
    holds = [admin.post("/holds", {"task_id": task, "reason": "Case 7"}) for task in ("task-1", "task-2")]
    preview = admin.post("/erasures/preview", {"user_id": "user-held"})
    made = {"disputed": disputed, "plain": plain, "witness": witness, "holds": holds, "preview": preview}
    return {"user_id": "user-held", "reference": "Ticket 9"}, made


def cached(admin):
    """The other's explanation quotes good runs, and the person's are the only ones."""
    good = [run_of("user-cached").call("look", {}, {"iban": "NL91ABNA0417164300"}) for _ in range(3)]
    other = run_of("user-other").call("look", {}, "nothing")
    admin.send(*(span for run in (*good, other) for span in run.spans))
    settle(admin)
    assert len(admin.get(f"/traces/{other.trace_id}/explanation")["baselines"]) == 3
    admin.get(f"/traces/{good[0].trace_id}/explanation")
    return {"user_id": "user-cached"}, {"good": good, "other": other}


USER_ATTRIBUTES = (
    *("user.id", "enduser.id", "langfuse.user.id", "langsmith.metadata.user_id"),
    *("traceloop.association.properties.user_id", "ai.telemetry.metadata.userId"),
)


def send_dialects(admin, spans, cron):
    admin.send(*spans, cron)
    for name in USER_ATTRIBUTES:
        log(admin, cron, "ownwords", {name: 77})
        log(admin, None, "ownwords", {name: "77"}, cron.start_ns)


def dialects(admin):
    """Only a child, the resource or a log record names them, by an id too short to be looked for."""
    spans = [TestSpan("root", {"input.value": "ownwords"}, resource={"enduser.id": "77"})]
    for name in USER_ATTRIBUTES:
        spans += (root := TestSpan("root", {"input.value": "ownwords"})), root.child("step", {name: "77"})
    send_dialects(admin, spans, cron := TestSpan("cron"))
    log(admin, cron, "otherwords", {"user.id": "777"})
    return {"user_id": " 77\n"}, {"spans": spans, "cron": cron}


def loose_logs(admin):
    log(admin, None, "Who is Ann@x.example?", {"user.id": "user-other"}, 1)
    log(admin, None, "ownwords", {"user.id": "ANN@x.example"}, 2)
    log(admin, None, "Mailed ann@x.example", None, 3)
    return {"user_id": "ann@x.example"}, {}


def scripts(admin):
    """The accent is stored as a character of its own, and typed as part of its letter."""
    users = "山田太郎", "Jose\u0301 Ruiz", "Кузнецов", "Кузнецова"
    question = "请找山田太郎和王伟。Jose\u0301 Ruiz, КУЗНЕЦОВ, Кузнецова"
    runs = [run_of(user, question) for user in users]
    admin.send(*(run.root for run in runs))
    asked = {"user_id": "山田太郎", "identifiers": ["王伟", "Jos\u00e9 Ruiz", "Кузнецов"]}
    return asked, {"kept": runs[-1]}


def at_once(admin):
    """Three people's payments went out twice, and each names the others. Two of them are erased."""
    users = "user-one", "user-two", "user-three"
    runs = [run_of(user, " ".join(users), task_id=unique("task")).pay(to="x") for user in users]
    for run in runs:
        admin.send(*run.spans)
        observe(admin, run.action_ids[0], {"to": "x"}, {"to": "x"})
    settle(admin)
    (incident,) = admin.get("/incidents")["items"]
    before = admin.get(f"/traces/{runs[2].trace_id}/explanation")
    asked = [{"user_id": user} for user in ("user-one", "user-two", "user-one")]
    return asked, {"kept": runs[2], "incident": incident, "before": before}


def unknown(admin):
    """The other projects erase this id."""
    admin.send((run := run_of("user-one")).root)
    return {"user_id": "user-on"}, {"run": run}


@pytest.fixture(scope="module")
def begun(server):
    cases = {}
    for arrange in (
        *(cached, at_once, batch, approver, tenants, short_id, alike, pseudonyms, in_flight, held),
        *(dialects, loose_logs, scripts, unknown),
    ):
        project = Project(server)
        asked, made = arrange(admin := project.caller("admin"))
        requests = asked if isinstance(asked, list) else [asked]
        cases[arrange] = SimpleNamespace(project=project, admin=admin, requests=requests, **made)
    for case in cases.values():  # only now, since an erasure takes longer while new parts keep coming
        case.erasures = [case.admin.post("/erasures", asked) for asked in case.requests]
        case.erasure = case.erasures[0]
    return cases


@pytest.fixture
def erased(begun):
    def after(arrange):
        case = begun[arrange]
        case.record = completed(case.admin, case.erasure)
        case.names = lambda one: spans_of(case.admin, one.trace_id)
        return case

    return after


def test_a_shared_trace_loses_only_the_persons_spans_and_a_resend_brings_none_back(erased):
    case = erased(batch)
    case.admin.send(*case.spans)
    observe(case.admin, case.gone.action_ids[0], {"to": "x"})

    assert case.names(case.gone) == []
    assert case.names(case.worker) == ["batch", "execute two", "http two"]
    assert case.names(case.fan) == ["fan", "branch two", "leaf two"]
    assert case.record["removed"] == {"traces": 3, "spans": 7, "logs": 0, "observations": 1, "files": 0}
    assert case.admin.get("/observations", action_id=case.gone.action_ids[0])["items"] == []
    (action,) = case.admin.get(f"/traces/{case.kept.trace_id}/explanation")["actions"]
    assert action["final_state"] == "confirmed"
    assert [user["id"] for user in case.admin.get("/users")["items"]] == ["user-two"]


def test_a_new_run_is_taken_even_with_the_ids_of_an_erased_one(erased):
    case = erased(batch)
    run = Run("Again.", case.gone.root.attributes, start_ns=time.time_ns())
    run.action_ids = case.gone.action_ids
    run.stage("propose", {"butfor.action.name": "pay_out"}, start_ns=time.time_ns()).execute(
        start_ns=time.time_ns()
    )
    case.admin.send(*run.spans)
    observe(case.admin, run.action_ids[0], {"to": "y"})

    (action,) = case.admin.get(f"/traces/{run.trace_id}/explanation")["actions"]
    assert (case.admin.search("user-one"), action["final_state"]) == ([run.trace_id], "confirmed")


def test_an_approvers_decision_stays_with_the_action_without_their_name(erased):
    case = erased(approver)
    explanation = case.admin.get(f"/traces/{case.customer.trace_id}/explanation")

    (decision,) = explanation["actions"][0]["decisions"]
    assert (decision["outcome"], decision["approver"]) == ("allow", "[erased]")
    assert (case.names(case.review), case.admin.search("bob"), case.admin.search("bobsnotes")) == (
        ["authorize"],
        [],
        [],
    )
    assert audit(case.admin)["status"] == "passed"


def test_another_tenants_user_of_the_same_id_stays(erased):
    case = erased(tenants)
    case.admin.send(case.acme.spans[1], (late := run_of("user-12345", tenant="globex")).root)

    assert case.names(case.acme) == []
    assert set(case.admin.search("user-12345")) == {case.globex.trace_id, late.trace_id}
    assert case.admin.get(case.globex.spans[1].path)["tool"]["arguments"] == {"for": "user-12345"}


def test_a_short_id_and_a_shared_session_take_nothing_from_others(erased):
    case = erased(short_id)

    assert (case.names(case.gone), case.names(case.nobodys)) == ([], ["cron"])
    assert case.admin.get(case.kept.spans[1].path)["tool"]["arguments"] == {"amount": 42}
    assert case.record["searched_mentions"] is False


def test_an_address_is_erased_in_any_case_and_ids_that_contain_one_stay(erased):
    case = erased(alike)

    assert {user["id"] for user in case.admin.get("/users")["items"]} == {"jo.ann@x.example", "user-77-b"}
    assert (case.record["removed"]["traces"], case.record["masked"]) == (3, 0)


def test_pseudonyms_go_with_the_real_value(erased):
    case = erased(pseudonyms)
    case.admin.send(*case.after.spans, (late := run_of("eve@x.example")).root)

    assert case.pseudonym != "eve@x.example"
    assert [case.names(run) for run in (case.before, case.after, late)] == [[], [], []]
    assert case.admin.search(case.pseudonym) == []
    assert case.admin.get(case.other.root.path)["messages"][0]["parts"][0]["content"] == "Ask [erased]"


def test_a_run_that_names_the_person_only_after_the_erasure_goes_too(erased):
    case = erased(in_flight)
    assert case.names(case.run) == ["chat"]
    case.admin.send(case.run.root)

    until(lambda: case.names(case.run), lambda names: names == [])
    path = f"/erasures/{case.erasure['id']}"
    assert until(lambda: case.admin.get(path)["removed"]["spans"], bool) == 1


def test_a_hold_keeps_its_task_until_it_is_released_and_the_record_says_so(erased):
    case = erased(held)
    on_task, on_witness = (hold["id"] for hold in case.holds)
    kept = {one["hold_id"]: one["amounts"] for one in case.record["kept"]}
    assert kept == {
        on_task: {"traces": 1, "spans": 4, "logs": 0, "observations": 1, "files": 0},
        on_witness: {"traces": 1, "spans": 1, "logs": 0, "observations": 0, "files": 0},
    }
    assert [(one["hold_id"], one["amounts"]) for one in case.preview["kept"]] == [(on_task, kept[on_task])]
    assert case.record["removed"] == case.preview["removed"] == kept[on_witness]
    assert set(case.admin.search("user-held")) == {case.disputed.trace_id, case.witness.trace_id}

    new = Run("Hello again.", {"user.id": "user-held"}, start_ns=time.time_ns())
    case.admin.send(new.root)
    for hold_id in on_task, on_witness:
        case.admin.request("DELETE", f"/holds/{hold_id}").raise_for_status()

    record = until(lambda: case.admin.get(f"/erasures/{case.erasure['id']}"), lambda now: not now["kept"])
    assert (record["removed"]["spans"], record["removed"]["observations"], record["masked"]) == (5, 1, 1)
    assert (case.admin.search("user-held"), case.names(case.witness)) == ([new.trace_id], ["payout"])


def test_what_was_kept_in_memory_is_forgotten(erased):
    case = erased(cached)

    assert case.admin.request("GET", f"/traces/{case.good[0].trace_id}/explanation").status_code == 404
    assert case.admin.get(f"/traces/{case.other.trace_id}/explanation")["baselines"] == []
    assert [run["trace_id"] for run in case.admin.get("/runs")["items"]] == [case.other.trace_id]


def question_of(admin, run):
    return admin.get(run.root.path)["messages"][0]["parts"][0]["content"]


def test_any_dialect_names_the_person_on_any_span_or_log_record(erased):
    case = erased(dialects)
    send_dialects(case.admin, case.spans, case.cron)

    assert case.record["removed"] == {"traces": 7, "spans": 13, "logs": 12, "observations": 0, "files": 0}
    assert (case.admin.search("ownwords"), case.admin.search("otherwords")) == ([], [case.cron.trace_id])
    assert case.admin.post("/erasures/preview", {"user_id": "77"})["removed"]["logs"] == 0


def test_anothers_log_record_without_a_span_stays(erased):
    case = erased(loose_logs)

    assert (case.record["removed"]["logs"], case.record["masked"]) == (2, 1)
    assert case.admin.post("/erasures/preview", {"user_id": "user-other"})["removed"]["logs"] == 1


def test_names_in_other_scripts_are_erased_and_a_longer_one_stays(erased):
    case = erased(scripts)

    assert (case.record["removed"]["traces"], case.record["searched_mentions"]) == (3, True)
    assert question_of(case.admin, case.kept) == "请找[erased]和[erased]。[erased], [erased], Кузнецова"


def test_erasures_at_once_leave_the_incident_and_the_explanation_of_a_third(erased):
    case = erased(at_once)
    records = [completed(case.admin, erasure) for erasure in case.erasures]
    settle(case.admin)

    assert [record["removed"]["spans"] for record in records] == [4, 4, 0]
    assert question_of(case.admin, case.kept) == "[erased] [erased] user-three"
    (incident,) = case.admin.get("/incidents")["items"]
    assert (incident["id"], incident["count"], case.incident["count"]) == (case.incident["id"], 1, 3)
    now = case.admin.get(f"/traces/{case.kept.trace_id}/explanation")
    assert (now["root_cause"], now["actions"]) == (case.before["root_cause"], case.before["actions"])


def test_nothing_goes_for_an_unknown_user_nor_for_the_same_id_in_another_project(erased):
    erased(batch)
    case = erased(unknown)
    case.admin.send((late := run_of("user-one")).root)

    assert (set(case.record["removed"].values()), case.record["masked"]) == ({0}, 0)
    assert set(case.admin.search("user-one")) == {case.run.trace_id, late.trace_id}


def test_an_auditor_finds_an_erasure_by_the_user_id_which_no_reply_holds(erased, server):
    case = erased(cached)
    auditor, stranger = case.project.caller("auditor"), Project(server).caller("admin")

    assert auditor.get("/erasures", user_id="user-cached")["items"] == [case.record]
    assert auditor.get("/erasures", user_id="user-other")["items"] == []
    assert "user-cached" not in str(case.record) + str(auditor.get("/access-log"))
    assert auditor.request("POST", "/erasures", {"user_id": "user-other"}).status_code == 403
    assert stranger.request("GET", f"/erasures/{case.erasure['id']}").status_code == 404


@pytest.mark.parametrize(
    "asked",
    [{}, {"user_id": ""}, {"user_id": " "}, {"user_id": "u" * 513}, {"user_id": "u", "identifiers": ["a"]}],
)
def test_a_request_that_names_nobody_clearly_is_refused(refused, asked):
    assert refused.request("POST", "/erasures", asked).status_code == 400
    assert refused.get("/erasures")["items"] == []
