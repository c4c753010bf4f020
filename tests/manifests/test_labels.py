"""A run against the label that it fetched its prompt by."""

import time


def test_only_a_run_that_stayed_behind_its_label_has_a_finding(desk, client):
    desk.publish(1)
    desk.publish(1, "legacy")
    before = desk.run(call=desk.fetched(1))
    desk.publish(2)
    desk.publish(3, "canary")
    harmless = {
        "before the move": before,
        "within the cache's time": desk.run(1, call=desk.fetched(1)),
        "within a longer one": desk.run(10, call=desk.fetched(1, refresh="3600")),
        "current": desk.run(10, call=desk.fetched(2)),
        "pinned": desk.run(10, call=desk.fetched(1, None)),
        "another label": desk.run(10, call=desk.fetched(1, "legacy")),
        "a canary": desk.run(10, call=desk.fetched(3, "canary")),
        "on its fallback": desk.run(10, call=desk.fetched("fallback")),
    }
    behind = desk.run(10, call=desk.fetched(1), tools=["send_email"])
    assert {why: desk.codes(run) for why, run in harmless.items()} == {why: [] for why in harmless}
    assert "used its fallback" in str(client.explanation(harmless["on its fallback"])["remarks"])

    explanation = client.explanation(behind)
    cause = explanation["root_cause"]
    assert (cause["code"], cause["category"], cause["severity"]) == ("stale_prompt", "bad_input", "medium")
    assert cause["summary"] == (
        f"The run used version 1 of the {desk.prompt} prompt, 10 minutes after the label production had "
        "left it. The label pointed at version 2."
    )
    assert cause["span_id"] == explanation["writes"][0]["span_id"] != cause["source"]["span_id"]
    assert "version 1" in [node["detail"] for node in explanation["graph"]["nodes"] if node["is_source"]]

    deadline = time.monotonic() + 60
    while not (
        ours := [i for i in desk.project.admin.get("/incidents")["items"] if desk.prompt in i["subject"]]
    ):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert [run["trace_id"] for run in client.runs(f"incident = {ours[0]['id']}")] == [behind]


def test_after_a_rollback_the_newer_version_is_the_superseded_one(desk, client):
    desk.publish(1)
    desk.publish(2)
    client.prompts.roll_back(desk.prompt)
    runs = [desk.run(10, call=desk.fetched(version)) for version in (1, 2)]
    assert list(map(desk.codes, runs)) == [[], ["stale_prompt"]]
    client.prompts.remove_label(desk.prompt, "production")
    assert desk.codes(runs[1]) == []


def test_it_hides_no_other_cause_and_gives_way_to_a_persons_mark(desk, project):
    desk.publish(1)
    desk.publish(2)
    crashed, plain = desk.run(10, call=desk.fetched(1), error="Timeout"), desk.run(10, call=desk.fetched(1))
    assert desk.codes(crashed) == ["unhandled_error", "stale_prompt"]
    for outcome, codes in (("bad", ["stale_prompt"]), ("good", [])):
        project.admin.put(f"/traces/{plain}/review", {"outcome": outcome})
        assert desk.codes(plain) == codes
