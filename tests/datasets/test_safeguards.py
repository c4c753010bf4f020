from support.projects import Project
from support.removal import SECOND, swept
from support.spans import TestSpan, agent


def test_a_tenant_and_a_viewer_get_no_dataset_and_history_names_who_changed_it(guarded_server):
    project = Project(guarded_server)
    project.caller("evaluator", name="Ada").post("/datasets/faq/imports", [{"input": "Hi"}])
    for outsider in (project.caller("viewer"), project.caller("developer", tenant="acme")):
        assert outsider.request("GET", "/datasets/faq/cases").status_code == 403
    [version] = project.caller("auditor").get("/datasets/faq/versions")["items"]
    assert version["actor_name"].startswith("Ada (")


def test_the_capture_policy_masks_cases_and_keeps_their_ids_apart(guarded_server):
    admin = Project(guarded_server).caller("admin")
    admin.put("/capture/policy", {"personal_data": {"email": "mask"}})
    sent = [{"id": f"{name}@shop.example", "input": f"I am {name}@shop.example"} for name in ("ann", "bob")]
    first, again = (admin.post("/datasets/faq/imports", sent) for _ in range(2))
    assert (first["added"], first["masked"], again["unchanged"]) == (2, 2, 2)
    assert "shop.example" not in admin.request("GET", "/datasets/faq/export").text


def test_a_case_outlives_its_run_and_says_so(guarded_server):
    project = Project(guarded_server)
    admin, run = project.caller("admin"), TestSpan("run", agent("desk", "Where is A-1?", "In Oslo."))
    project.caller("ingest").send(run)
    admin.put(f"/traces/{run.trace_id}/review", {"outcome": "good"})
    admin.post("/datasets/faq/runs", {"trace_ids": [run.trace_id]})
    admin.post("/scores", {"scores": [{"trace_id": run.trace_id, "evaluator": "tone", "outcome": "fail"}]})
    assert len(admin.get("/runs", filter="score.tone = fail")["items"]) == 1

    swept(admin, content_days=SECOND / 100)
    [case] = admin.get("/datasets/faq/cases")["items"]
    assert (case["evidence"], case["input"], case["expected"]) == (
        "content_expired",
        "Where is A-1?",
        "In Oslo.",
    )
    refusal = admin.request("POST", "/datasets/other/runs", {"trace_ids": [run.trace_id]})
    assert "has no content to make a case of" in refusal.text

    assert admin.get("/filter/values", field="score.") == ["tone"]
    swept(admin, content_days=SECOND / 100, traces_days=SECOND / 100, evidence_days=SECOND / 100)
    assert admin.get("/filter/values", field="score.") == []
    assert [case["evidence"] for case in admin.get("/datasets/faq/cases")["items"]] == ["expired"]
