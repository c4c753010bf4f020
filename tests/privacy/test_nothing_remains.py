import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support.evaluated import client_of
from support.judge import MODEL
from support.planted import Planted
from support.projects import ADMIN_KEY, server_admin
from support.remains import remains
from support.removal import audit, completed, until
from support.server import RunningServer

KEY = "a-key-for-the-data-folder-" + "k" * 10


@contextmanager
def frozen(server):
    os.kill(server.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server.process.pid, signal.SIGCONT)


def assert_found_everywhere(server, person, key):
    with frozen(server):
        before = remains(server.data_dir, person.markers, key)
    in_spans = ("tenant", "name", "ids", "mapped", "origin", "attribute_names", "metadata", "measures")
    assert before.keys() >= {
        *(f"spans.{column}" for column in (*in_spans, "envelope", "content", "events", "extra_words")),
        *("spans index by_word", "spans index by_id", "runs.user_id", "runs.keys", "verdicts.workflow"),
        *("blob", "sql drills.symptom", "sql holds.reason", "sql holds.target", "sql reconcilers.error"),
        *(
            "sql scores.reason",
            "sql feedback.text",
            "sql calibration_labels.note",
            "sql second_opinions.reasoning",
        ),
        *("sql replays.trials", "sql dataset_cases.recording", "sql experiment_trials.content"),
        *("sql prompts.description", "sql prompt_versions.content", "sql prompt_label_moves.note"),
        *("sql prompt_hits.prompt", "sql manifests.note", "sql part_owners.owner"),
        *("sql sampling_policies.rules", "sql kept_runs.detail"),
        *("sql forwarding_backends.filter", "sql batch_parts.problem"),
        *("sql alerts.facts", "sql alert_deliveries.notice", "sql alert_rules.condition"),
        "sql alert_mutes.labels",
        *("sql saved_views.name", "sql saved_views.content"),
        *("runs.prompt_calls", "makeups.bundles"),
        *("passages.text", "passages.extra_words", "passages index by_word"),
        *("sql evaluator_versions.spec", "sql evaluation_rules.filter", "sql dataset_versions.note"),
    }


def fail_a_batch_on(admin, words):
    with client_of(admin) as client:
        client.datasets.add("refused", [{"id": f"c{n}", "input": f"{words} {n}"} for n in range(5)])
        batch = client.playground.start_batch("{{input}} model:quote-message", "refused", [MODEL])
        assert words in client.playground.wait(batch["id"])["parts"][0]["problem"]


def kill_once(server, erasure, is_there):
    admin = server_admin(server)
    until(lambda: admin.get(f"/erasures/{erasure['id']}")["step"], is_there)
    server.kill()
    server.start()


@pytest.mark.embedded
def test_no_table_blob_part_or_file_holds_a_person_after_an_erasure_that_was_killed(tmp_path_factory, judge):
    """Both servers spend most of their time waiting, so they run side by side."""
    folder, later_steps = tmp_path_factory.mktemp, ("masking", "tidying", "purging")
    with ThreadPoolExecutor() as pool:
        plain = pool.submit(assert_nothing_remains, folder("plain"), judge, "", later_steps)
        assert_nothing_remains(folder("encrypted"), judge, KEY, ("removing", *later_steps))
        plain.result()


def assert_nothing_remains(folder, judge, key, killed_at):
    settings = {"admin_key": ADMIN_KEY, "settle_seconds": 0} | ({"encryption_key": key} if key else {})
    with RunningServer(folder, **settings, **judge.settings) as server:
        admin = server_admin(server)
        person = Planted(admin)
        person.use(admin)
        fail_a_batch_on(admin, f"{person.user} said {person.secret}")
        if key:  # where the search has most to undo
            assert_found_everywhere(server, person, key)

        asked = {
            "user_id": person.user,
            "identifiers": [person.address],
            "reference": f"Mail from {person.user}",
        }
        erasure = admin.post("/erasures", asked)
        kill_once(server, erasure, killed_at.__contains__)
        record = completed(admin, erasure)
        with frozen(server):
            assert remains(server.data_dir, person.markers, key) == {}

        assert record["removed"] == {"traces": 4, "spans": 12, "logs": 2, "observations": 3, "files": 4}
        assert (record["masked"], record["kept"], record["reference"]) == (9, [], "Mail from [erased]")
        explanation = admin.get(f"/traces/{person.other.trace_id}/explanation")
        assert [action["decisions"][0]["approver"] for action in explanation["actions"]] == ["[erased]"]
        assert admin.search(person.kept) == [person.other.trace_id]
        assert admin.get(person.other.spans[2].path)["attributes"]["app.essay"].endswith(
            f"[erased] {person.kept}"
        )
        assert [case["id"] for case in admin.get("/datasets/imported/cases")["items"]] == ["another"]
        assert [rule["state"] for rule in admin.get("/evaluation-rules")["items"]] == ["cancelled"]
        assert [score["reason"] for score in admin.get("/scores")["items"]] == ["about [erased]"]
        checked = audit(admin)
        assert (checked["status"], checked["discrepancies"]) == ("passed", [])

        stored = admin.get("/stats")
        person.resend(admin)
        admin.send(*person.spans[1:])  # without the span that names them
        assert admin.get("/stats") == stored == {"spans": 7, "traces": 1}
        assert [admin.search(marker) for marker in person.markers] == [[], [], []]
