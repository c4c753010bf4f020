from support.projects import Project
from support.removal import until


def test_the_status_counts_what_every_process_has_refused(cluster):
    admin = Project(cluster).caller("admin")
    callers = [admin.at(member) for member in cluster.members]
    for caller in callers:
        assert caller.http.post("/v1/traces", json=[]).status_code == 400
    for caller in callers:
        (refusal,) = until(
            lambda caller=caller: caller.get("/status")["refusals"], lambda found: found[0]["count"] == 2
        )
        assert "not a JSON object" in refusal["example"]
