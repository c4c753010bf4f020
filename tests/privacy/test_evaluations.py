import shutil

import pytest
from support.artifacts import declare_about, release_twice
from support.desk import Run
from support.evaluated import client_of, evaluate_run, set_up_about
from support.projects import ADMIN_KEY, server_admin
from support.removal import AT_ONCE, completed, settle, swept, until
from support.server import RunningServer


def evaluated(admin, user):
    run = Run("Where is my parcel?", {"user.id": user}).call("track", {"parcel": 1}, "In the depot")
    admin.send(*run.spans)
    with client_of(admin) as client:
        dataset, experiment = evaluate_run(client, run.trace_id, "privately")
    settle(admin)
    return run.trace_id, dataset, experiment


def kept(admin, trace_id, dataset, experiment):
    """Lists of the run's own are empty once the run has gone."""
    with client_of(admin) as client:
        is_stored = admin.request("GET", f"/traces/{trace_id}").is_success
        return {
            "scores": [(s["outcome"], s["reason"]) for s in client.scores.all() if s["trace_id"] == trace_id],
            "feedback": sorted(
                str(one["text"]) for one in client.feedback.all() if one["trace_id"] == trace_id
            ),
            "labels": [
                (one["label"], one["note"])
                for one in client.calibration.labels("tone")
                if one["trace_id"] == trace_id
            ],
            "opinions": is_stored and len(client.judges.second_opinions(trace_id)),
            "replays": is_stored and len(client.replays.all(trace_id)),
            "cases": len(list(client.datasets.cases(dataset))),
            "results": len(list(client.experiments.trials(experiment))),
        }


WHOLE = {
    "scores": [("fail", "privately")],
    "feedback": ["None", "privately"],
    "labels": [("fail", "privately")],
    **dict.fromkeys(("opinions", "replays", "cases", "results"), 1),
}
NOTHING = {"scores": [], "feedback": [], "labels": [], "opinions": 0, "replays": 0, "cases": 0, "results": 0}


def corrected(admin, by):
    """A case of Bob's run, in the dataset `faq`."""
    run = Run("Where is it?", {"user.id": "bob-7730"})
    admin.send(*run.spans)
    admin.post("/feedback", {"trace_id": run.trace_id, "user_id": by, "correction": "At my door"})
    admin.put(f"/traces/{run.trace_id}/review", {"outcome": "bad"})
    admin.post("/datasets/faq/runs", {"trace_ids": [run.trace_id]})
    return run.trace_id


def test_words_expire_as_content_scores_with_their_run_and_cases_only_with_their_person(admin):
    _, bobs = (corrected(admin, by) for by in ("ann-5521", "bob-7730"))
    admin.post("/scores", {"scores": [{"trace_id": bobs, "evaluator": "brevity", "outcome": "fail"}]})
    admin.post("/datasets/faq/cases", mention := {"input": "Is ann-5521 in?"})
    ours, held, others = (evaluated(admin, user) for user in ("ann-5521", "ann-5521", "u2"))
    admin.post("/holds", {"trace_id": held[0], "reason": "Dispute"})
    saved = b"".join(admin.request("GET", f"/datasets/{name}/export").content for name in ("faq", ours[1]))
    assert kept(admin, *ours) == WHOLE

    def bobs_case_and_scores():
        case = admin.get("/datasets/faq/cases", q=bobs)["items"][0]
        return (
            case["evidence"],
            case["input"],
            case["expected"],
            admin.get("/filter/values", field="score.", prefix="b")["items"],
        )

    swept(admin, content_days=AT_ONCE)
    wordless = {"scores": [("fail", "")], "feedback": ["None", "None"], "labels": [("fail", "")]}
    assert kept(admin, *ours) == WHOLE | wordless | {"opinions": 0, "replays": 0}
    assert bobs_case_and_scores() == ("content_expired", "Where is it?", "At my door", ["brevity"])
    assert (
        "has no content to make a case of"
        in admin.request("POST", "/datasets/b/runs", {"trace_ids": [bobs]}).text
    )

    swept(admin, traces_days=AT_ONCE, evidence_days=AT_ONCE)
    assert kept(admin, *ours) == NOTHING | {"cases": 1, "results": 1}
    assert bobs_case_and_scores() == ("expired", "Where is it?", "At my door", [])

    assert completed(admin, admin.post("/erasures", {"user_id": "ann-5521"}))["cases"] == 3
    assert kept(admin, *ours) == NOTHING
    assert kept(admin, *held) == WHOLE
    assert kept(admin, *others) == NOTHING | {"cases": 1, "results": 1}

    assert "An erasure has removed" in admin.request("POST", "/datasets/faq/cases", mention).text
    with client_of(admin) as client:
        assert client.datasets.preview("again", saved)["change"]["erased"] == 3
        assert client.datasets.import_file("again", saved)["erased"] == 3
        for name in "faq", "again":
            assert [case["source_trace_id"] for case in client.datasets.cases(name)] == [bobs]
        result = {"case_id": "one", "position": 0, "outcome": "fail", "source_trace_id": ours[0]}
        client.experiments.add_trials(ours[2], [result])
    assert kept(admin, *ours) == NOTHING


@pytest.mark.embedded
def test_a_copy_of_the_folder_holds_it_all(tmp_path, judge):
    with RunningServer(tmp_path, admin_key=ADMIN_KEY, settle_seconds=0, **judge.settings) as server:
        admin = server_admin(server)
        release_twice(admin, "desk", "parcels")
        made = evaluated(admin, "u1")
        with client_of(admin) as client:
            declare_about(client, "desk", "parcels")
            set_up_about(client, "parcels")
        until(lambda: admin.get("/prompt-monitor/hits")["items"], bool)
        paths = ("/evaluators", "/evaluation-rules", "/datasets", "/manifests", "/agents")
        paths += ("/prompts/greeting/versions", "/prompts/greeting/label-moves", "/prompt-monitor/hits")
        paths += ("/guardrails/activations",)
        lists = {path: admin.get(path) for path in paths}
    shutil.copytree(server.data_dir, tmp_path / "restored/data", symlinks=True)
    shutil.rmtree(server.data_dir)

    with RunningServer(tmp_path / "restored", admin_key=ADMIN_KEY) as server:
        admin = server_admin(server)
        assert kept(admin, *made) == WHOLE
        assert {path: admin.get(path) for path in lists} == lists
