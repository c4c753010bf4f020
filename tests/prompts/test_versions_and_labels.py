import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.projects import Project
from support.removal import completed
from support.spans import unique

from butfor import Client
from butfor.client import ButforError
from butfor.server.model.scope import Scope
from butfor.server.prompts.labels import Labels
from butfor.server.prompts.writer import PromptWriter
from butfor.server.store.cipher import Cipher
from butfor.server.store.prompt_labels import PromptLabels
from butfor.server.store.records import Records
from butfor.templates import Template

KEY = "sk-proj-Zx81kQpL0vB7nM4tYw2eRu9iOa3sDf6gHj5kLc"


@pytest.fixture(scope="module")
def prompts(server):
    with Client(server.url) as client:
        yield client.prompts


@pytest.fixture
def name(prompts):
    """Of a prompt with the versions 1 to 4."""
    name = unique("prompt")
    for number in range(1, 5):
        prompts.save(name, f"Text {number}")
    return name


def refusal(call, *arguments, **more):
    with pytest.raises(ButforError) as raised:
        call(*arguments, **more)
    return raised.value.status, str(raised.value)


def test_only_new_content_makes_a_version_and_old_ones_stay(prompts, name):
    same = prompts.save(name, "Text 4", note="Again", description="Greets", base_version=1)
    assert (same["created"], same["version"]["version"], same["version"]["note"]) == (False, 4, "")
    back = prompts.save(name, "Text 1", note="Back")["version"]
    assert (back["version"], back["digest"]) == (5, prompts.version(name, "v1")["digest"])
    assert prompts.version(name, 2)["text"] == "Text 2"
    assert prompts.get(name)["description"] == "Greets"
    assert [one["version"] for one in prompts.versions(name)] == [5, 4, 3, 2, 1]


def test_of_edits_from_the_same_version_one_wins(prompts, name):
    def save(number):
        try:
            return prompts.save(name, f"Edit {number}", base_version=4)["version"]["version"]
        except ButforError as error:
            assert "began from version 4" in str(error) and "now 5" in str(error)
            return error.status

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(save, range(6))) == [5, *[409] * 5]
    assert refusal(prompts.save, name, "New", base_version=0)[0] == 409
    assert "letter case" in refusal(prompts.save, name.upper(), "New")[1]


def test_a_secret_is_stored_only_when_that_is_confirmed(prompts):
    name = unique("prompt")
    status, message = refusal(prompts.save, name, f"Hi\nUse {KEY}")
    assert (status, "line 2" in message, KEY in message) == (422, True, False)
    assert refusal(prompts.get, name)[0] == 404
    prompts.save(name, f"Hi\nUse {KEY}", note=f"With {KEY}", allow_secrets=True)
    [stored] = prompts.versions(name)
    assert ([one["kind"] for one in stored["warnings"]], stored["note"]) == (["secret"], "With [REDACTED]")


def test_a_check_stores_nothing_and_says_what_saving_would(server, prompts, name):
    assert prompts.check("a\n{{b.c}}")["problem"].startswith("Line 2: ")
    assert refusal(prompts.save, name, "a\n{{b.c}}") == (400, prompts.check("a\n{{b.c}}")["problem"])
    draft = {"text": "Text {{n}}", "compare_with": name}
    full, lacking = (
        server.http.post("/api/v1/prompt-checks", json=draft | {"values": values}).json()
        for values in ({"n": 5}, {})
    )
    assert full["rendered"] == [{"role": "user", "content": "Text 5"}]
    assert (full["diff"]["from_version"], full["diff"]["added_variables"]) == (4, ["n"])
    assert "“n”" in lacking["render_problem"]
    assert prompts.get(name)["versions"] == 4


def test_rollbacks_walk_back_and_never_return_to_what_was_undone(prompts, name):
    for version in 1, 2, 3:
        prompts.label(name, "production", version)
    assert prompts.roll_back(name, note="Bad")["to_version"] == 2
    prompts.label(name, "production", 4)
    assert prompts.get(name)["labels"][0]["rollback_version"] == 2
    assert [prompts.roll_back(name)["to_version"] for _ in range(2)] == [2, 1]
    assert "no earlier version" in refusal(prompts.roll_back, name)[1]
    prompts.remove_label(name, "production")
    assert prompts.get(name)["labels"] == []
    assert prompts.roll_back(name)["to_version"] == 1
    moves = [(one["action"], one["from_version"], one["to_version"]) for one in prompts.moves(name)]
    assert moves[::-1] == [
        *(("move", None, 1), ("move", 1, 2), ("move", 2, 3), ("rollback", 3, 2), ("move", 2, 4)),
        *(("rollback", 4, 2), ("rollback", 2, 1), ("remove", 1, None), ("rollback", None, 1)),
    ]


def test_a_label_moves_only_from_where_it_was_expected_and_warns_of_new_variables(prompts, name):
    assert prompts.label(name, "staging", 1, expected_version=0)["changed"]
    assert not prompts.label(name, "staging", 1, expected_version=0)["changed"]
    status, message = refusal(prompts.label, name, "staging", 3, expected_version=2)
    assert (status, "is at version 1" in message) == (409, True)
    assert refusal(prompts.roll_back, name, "staging", expected_version=2)[0] == 409
    assert refusal(prompts.remove_label, name, "staging", expected_version=2)[0] == 409
    prompts.save(name, "Text {{number}}")
    [warning] = prompts.label(name, "staging", 5)["warnings"]
    assert "“number”" in warning
    assert prompts.diff(name, 1, "staging")["warnings"] == [warning]
    assert [refusal(prompts.label, name, label, 1)[0] for label in ("latest", "v2", "Prod")] == [400] * 3


def test_what_is_unknown_is_named_beside_what_exists(prompts, name):
    prompts.label(name, "staging", 2)
    assert refusal(prompts.version, name, "prod") == (
        404,
        f"“{name}” has no label “prod”. It has latest (version 4), staging (version 2).",
    )
    assert refusal(prompts.label, name, "staging", 9) == (404, f"“{name}” has no version 9. Its latest is 4.")
    unknown, _, known = refusal(prompts.version, name + "x", 1)[1].partition(" The project has ")
    assert (unknown, name in known) == (f"No prompt is called “{name}x”.", True)
    assert "cannot be a prompt's name" in refusal(prompts.save, "team/greeting", "Hi")[1]


def test_a_number_is_never_given_again_and_nothing_labelled_is_deleted(prompts, name):
    for version in 1, 2, 3:
        prompts.label(name, "production", version)
    assert refusal(prompts.delete_version, name, 3)[0] == refusal(prompts.delete, name)[0] == 409
    prompts.delete_version(name, 4)
    prompts.delete_version(name, 2)
    assert refusal(prompts.version, name, 4)[1] == f"Version 4 of “{name}” was deleted. Its latest is 3."
    assert prompts.roll_back(name)["to_version"] == 1
    prompts.remove_label(name, "production")
    prompts.delete(name)
    assert refusal(prompts.get, name)[0] == 404
    assert prompts.save(name, "Text 1", base_version=0)["version"]["version"] == 5
    assert (prompts.get(name)["versions"], refusal(prompts.roll_back, name)[0]) == (1, 409)


def test_an_archived_prompt_is_served_and_not_changed(server, prompts, name):
    prompts.label(name, "production", 2)
    prompts.change(name, archived=True)
    assert [name in {one["name"] for one in prompts.all(archived=too)} for too in (False, True)] == [
        False,
        True,
    ]
    assert server.http.get(f"/api/v1/prompts/{name}/template").json()["text"] == "Text 2"
    assert refusal(prompts.save, name, "New")[0] == refusal(prompts.label, name, "production", 1)[0] == 409
    prompts.change(name, archived=False)
    assert prompts.save(name, "New")["created"]


def test_a_fetch_has_no_body_until_the_label_moves(server, prompts, name):
    path = f"/api/v1/prompts/{name}/template"
    assert "has no label “production”" in server.http.get(path).json()["detail"]
    prompts.label(name, "production", 1)
    held = {"If-None-Match": "W/" + server.http.get(path).headers["etag"]}
    assert server.http.get(path, headers=held).status_code == 304
    prompts.label(name, "production", 2)
    assert server.http.get(path, headers=held).json()["text"] == "Text 2"
    assert server.http.get(path, params={"version": 3}).json()["text"] == "Text 3"
    assert server.http.get(path, params={"version": 3, "label": "latest"}).status_code == 400


def test_the_store_knows_where_a_label_was_at_any_time(tmp_path):
    scope = Scope("default", "admin")
    with closing(Records(tmp_path / "records.sqlite", Cipher())) as records:
        writer, labels = PromptWriter(records, lambda _: {}), Labels(records)
        changes = (
            lambda: writer.save(scope, "main", Template("One")),
            lambda: labels.move(scope, "main", "production", 1),
            lambda: writer.save(scope, "main", Template("Two")),
            lambda: labels.move(scope, "main", "production", 2),
            lambda: labels.remove(scope, "main", "production"),
            lambda: writer.delete(scope, "main", 2),
        )
        times = [0]
        for change in changes:
            change()
            times.append(time.time_ns())
        histories = [
            PromptLabels(records).history(scope, "main", label) for label in ("production", "latest")
        ]
    production, latest = ([found and found.version for found in map(one.at, times)] for one in histories)
    assert production == [None, None, 1, 1, 2, None, None]
    assert latest == [None, 1, 1, 2, 2, 2, 1]


def test_rights_projects_and_the_access_log(guarded_server):
    project = Project(guarded_server)
    ada = project.caller("developer", name="Ada")
    for version in 1, 2:
        ada.post("/prompts/greeting/versions", {"text": f"Hello {version}"})
        ada.put("/prompts/greeting/labels/production", {"version": version})
    ada.post("/prompts/greeting/labels/production/rollbacks", {})

    def statuses(caller):
        asked = [
            ("GET", "/prompts/greeting/template", None),
            ("GET", "/prompts/greeting/versions/1", None),
            ("PUT", "/prompts/greeting/labels/production", {"version": 1}),
        ]
        return [caller.request(*request).status_code for request in asked]

    assert statuses(project.caller("ingest")) == [200, 403, 403]
    assert statuses(project.caller("developer", tenant="acme")) == [200, 403, 403]
    auditor = project.caller("auditor")
    assert statuses(auditor) == [200, 200, 403]
    assert statuses(project.caller("ingest", without=["prompts"])) == [403] * 3
    assert statuses(project.caller("developer", without=["content"])) == [403] * 3
    assert statuses(project.caller("viewer")) == [403] * 3
    assert statuses(Project(guarded_server).caller("admin")) == [404] * 3

    page = auditor.get("/prompts/greeting/label-moves", limit=2)
    older = auditor.get("/prompts/greeting/label-moves", cursor=page["next_cursor"])["items"]
    assert [move["to_version"] for move in page["items"] + older] == [1, 2, 1]
    assert older[0]["actor_name"].startswith("Ada (")
    [entry] = [
        one for one in auditor.get("/access-log")["items"] if one["action"] == "roll_back_prompt_label"
    ]
    assert entry["target"] == "greeting"
    assert entry["details"].items() >= {"label": "production", "from_version": 2, "to_version": 1}.items()


def test_an_erasure_masks_a_version_which_is_still_served(guarded_server):
    admin, person = Project(guarded_server).caller("admin"), "ann_lee_4711"
    messages = [{"role": "user", "content": f"Greet {person} and {{{{ {person} }}}} in {{{{language}}}}"}]
    words = {"note": f"For {person}", "description": f"About {person}"}
    before = admin.post("/prompts/vip/versions", {"messages": messages, "tools": [{"name": person}], **words})
    admin.post("/prompts/vip/versions", {"text": "Greet {{ anyone }}"})
    admin.put("/prompts/vip/labels/production", {"version": 1, "note": f"{person} asked"})
    held = {"If-None-Match": admin.request("GET", "/prompts/vip/template").headers["etag"]}

    completed(admin, admin.post("/erasures", {"user_id": person}))

    fetched = admin.http.get("/api/v1/prompts/vip/template", headers=held).json()
    assert fetched["messages"][0]["content"] == "Greet [erased] and {{ erased }} in {{language}}"
    assert fetched["digest"] != before["version"]["digest"]
    assert [one["masked"] for one in admin.get("/prompts/vip/versions")["items"]] == [False, True]
    for path in "", "/versions/1", "/label-moves":
        assert person not in admin.request("GET", f"/prompts/vip{path}").text
