import json

from support.drills import bad_run, key_in


def test_a_generated_drill_is_taken_in_the_terminal(butfor):
    drill = json.loads(butfor("drills", "start", "--category", "Authorization failure", "--json").stdout)
    order, within = key_in(drill["symptom"]), {"BUTFOR_DRILL": drill["id"]}
    assert f"export BUTFOR_DRILL={drill['id']}" in butfor("drills", "show", drill["id"]).stdout
    assert "No run" in butfor("show", order, status=3).stderr
    assert order in butfor("show", order, **within).stdout
    assert "1 record" in butfor("drills", "evidence", order, **within).stdout
    assert "hidden until" in butfor("explain", order, status=3, **within).stderr

    answer = ("drills", "answer", drill["id"], "--component", "Authorization", "--final-state", "absent")
    assert "--give-up" in butfor(*answer, status=2).stderr
    lines = [line.split() for line in butfor(*answer, "--give-up").stdout.splitlines()]
    assert ["Component", "right", "authorization", "authorization"] in lines
    assert ["Final", "state", "wrong", "absent", "confirmed"] in lines
    assert ["The", "explanation"] in lines


def test_a_drill_is_set_on_a_bad_run_and_reaches_the_scoreboard(butfor, server):
    _, order = bad_run(server)
    corrected = ("drills", "create", order, "--component", "application", "--symptom", f"[red]{order} twice?")
    assert "unverified" in butfor(*corrected, "--dry-run").stdout
    drill_id = json.loads(butfor(*corrected, "--target", "5", "--json").stdout)["id"]
    started = butfor("drills", "start", drill_id, "--name", "[bold]Kim").stdout
    assert f"[red]{order} twice?" in started
    assert "of 5:00" in started
    answer = ("--component", "application", "--authority", "nobody", "--final-state", "unverified")
    assert "· passed ·" in butfor("drills", "answer", drill_id, *answer, "--missing", "tool-calls").stdout
    scores = butfor("drills", "scoreboard", "--reviewed").stdout
    assert ["[bold]Kim", *"111111"] in [line.split()[:7] for line in scores.splitlines()]
    assert "tool_calls · 1 drill, 0 not passed" in scores
    assert drill_id in butfor("drills").stdout
    assert "Add --yes" in butfor("drills", "delete", drill_id, status=2).stderr
    deleted = butfor("drills", "delete", drill_id, "--yes", "--json")
    assert json.loads(deleted.stdout) == {"id": drill_id, "deleted": True}
    assert "No drill has the id" in butfor("drills", "show", drill_id, status=3).stderr
