from support.projects import Project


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
