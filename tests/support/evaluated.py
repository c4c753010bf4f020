"""Puts given words into every table of evaluation. The server needs the scripted judge."""

import json
import secrets

from butfor import Client


def client_of(caller):
    return Client(caller.server.url, caller.key, project=caller.http.headers.get("Butfor-Project", ""))


def evaluate_run(client, trace_id, words):
    """A score, a label, a second opinion, feedback, a replay, a case and a result, all about this run."""
    client.evaluators.save("tone", {"type": "judge", "rubric": "Is it kind?"})
    client.scores.add(trace_id, "manners", "fail", reason=words, label=words)
    client.calibration.label("tone", trace_id, "fail", note=words)
    client.judges.ask_second_opinion(trace_id)
    client.feedback.add(trace_id, rating=0, comment=words)
    change, trial = {"kind": "document", "name": words, "absent": True}, {"outcome": "fail", "answer": words}
    client.replays.add(
        trace_id, {"change": change, "criteria": [words], "trials": [trial | {"arm": "recorded"}]}
    )
    client.set_review(trace_id, "bad")
    client.datasets.create(dataset := f"cases-{secrets.token_hex(4)}")
    client.datasets.add_runs(dataset, [trace_id])
    experiment = client.experiments.create({"name": "candidate", "cases": 1})
    result = {"case_id": "one", "position": 0, "outcome": "fail", "reason": words, "input": words}
    client.experiments.add_trials(experiment["id"], [result | {"source_trace_id": trace_id}])
    return dataset, experiment["id"]


def set_up_about(client, words):
    """What a team may type that belongs to no run."""
    client.evaluators.save("about", {"type": "judge", "rubric": f"Is it kind to {words}?"}, description=words)
    client.rules.pause(client.rules.create(["about"], filter=f"user = {json.dumps(words)}", name=words)["id"])
    theirs = f"user != {json.dumps(words)}"
    client.filters.save(words, theirs)
    client.dashboards.save(words, [{"metrics": ["runs"], "title": words, "section": words, "filter": theirs}])
    client.datasets.create("imported", description=words)
    cases = [{"id": "theirs", "input": f"I am {words}"}, {"id": "another", "input": "Hello"}]
    client.datasets.add("imported", cases, note=words)
    client.experiments.create({"name": words, "cases": 1})
