import json
from datetime import UTC, datetime, timedelta

import pytest
from support.as_caller import butfor
from support.evaluated import client_of
from support.projects import Project
from support.spans import TestSpan, agent

from butfor.client import ButforError, FilterError

NOON = datetime(2024, 5, 6, 12, tzinfo=UTC)
COST = {"metrics": ["cost"]}


@pytest.fixture
def project(guarded_server):
    return Project(guarded_server)


def names(caller, path="/saved-filters"):
    return [one["name"] for one in caller.get(path)["items"]]


def test_who_sees_and_changes_what_is_saved(project):
    developer, viewer, other = (project.caller(role) for role in ("developer", "viewer", "viewer"))
    confined = project.caller("admin", tenant="acme")
    saved = {
        name: caller.post("/saved-filters", {"name": name, "filter": "status = error"})
        for name, caller in {"Ours": developer, "Mine": viewer, "Acme's": confined}.items()
    }
    assert [one["shared"] for one in saved.values()] == [True, False, False]
    assert [names(one) for one in (developer, viewer, other, confined)] == [
        *(["Ours"], ["Mine", "Ours"], ["Ours"], ["Acme's"])
    ]

    def status(caller, method, name, **changes):
        body = {"name": name, "filter": "cost > 1"} | changes
        return caller.request(method, f"/saved-filters/{saved[name]['id']}", body).status_code

    for method in ("PUT", "DELETE"):
        assert [status(viewer, method, "Ours"), status(confined, method, "Ours")] == [403, 404]
        assert [status(developer, method, "Mine"), status(other, method, "Mine")] == [404, 404]
    assert [status(viewer, "PUT", "Mine", shared=True), status(confined, "PUT", "Acme's", shared=True)] == [
        403,
        403,
    ]
    assert [status(viewer, "PUT", "Mine", revision=1), status(viewer, "PUT", "Mine", revision=1)] == [
        200,
        409,
    ]
    assert (
        developer.request("POST", "/saved-filters", {"name": " OURS", "filter": "cost > 1"}).status_code
        == 409
    )
    assert status(developer, "PUT", "Ours", shared=False) == 200
    assert names(other) == []


def test_filters_from_the_command_line(project):
    admin = project.caller("admin")
    butfor(admin, "filters", "save", "Slow", "duration > 1s")
    butfor(admin, "filters", "save", "slow", "duration > 5s")
    assert "^^^^^^" in butfor(admin, "filters", "save", "Slow", "colour = red", status=3).stderr
    assert butfor(admin, "filters", "show", "Slow").stdout == "duration > 5s\n"
    assert butfor(admin, "filters").stdout.split()[3:] == ["Slow", "shared", "duration", ">", "5s"]
    butfor(admin, "filters", "delete", "Slow", "--yes")
    assert names(admin) == []


def test_a_dashboard_is_built_changed_and_copied_from_the_command_line(project, tmp_path):
    admin = project.caller("admin")

    def dashboards(*arguments, **outcome):
        return butfor(admin, "dashboards", *arguments, **outcome)

    dashboards("add-chart", "Refunds", "cost", "--split", "model")
    dashboards("add-chart", "Refunds", "errors")
    dashboards("add-chart", "Refunds", "run_latency", "--percentile", "99", "--filter", "workflow = refunds")
    assert "Chart 4: " in dashboards("add-chart", "Refunds", "cost", "runs", status=3).stderr
    assert "no chart 9" in dashboards("remove-chart", "Refunds", 9, status=3).stderr
    assert "built in" in dashboards("remove-chart", "Overview", 1, status=3).stderr
    dashboards("remove-chart", "Refunds", 2)
    dashboards("change-chart", "Refunds", 1, "--split", "", "--title", "Spend", "--move-to", 2)
    (file := tmp_path / "refunds.json").write_text(dashboards("charts", "Refunds", "--json").stdout)
    latency, cost = json.loads(file.read_text())["charts"]
    assert (latency["percentiles"], latency["filter"]) == ([99], "workflow = refunds")
    assert (cost["title"], cost["split"]) == ("Spend", None)

    dashboards("save", "Copy", file, "--private")
    dashboards("change", "Copy", "--name", "Returns", "--shared")
    dashboards("delete", "Refunds", "--yes")
    _, kept = admin.get("/dashboards")["items"]
    assert (kept["name"], kept["shared"], kept["charts"]) == ("Returns", True, [latency, cost])
    with client_of(admin) as client, pytest.raises(ButforError, match="changed since"):
        client.dashboards.update(kept | {"revision": 1})


def run(hours_ago, release, error=None):
    start_ns = int((NOON - timedelta(hours=hours_ago)).timestamp()) * 10**9
    resource = {"service.name": "shop", "service.version": release}
    return TestSpan(
        "run", agent("orders"), start_ns=start_ns, duration_ms=200, resource=resource, error=error
    )


def test_charts_are_drawn_together_and_a_point_gives_its_runs(project):
    admin = project.caller("admin")
    admin.send(run(30, "1"), run(5, "1"), run(2, "2"), failed := run(2, "2", "No answer"))
    charts = [{"metrics": ["runs"], "style": "number"}, {"metrics": ["error_rate"]}, COST]
    charts += [{"metrics": ["denials"]}, {"metrics": ["runs"], "filter": "colour = red"}]
    with client_of(project.caller("viewer", without=["evidence"])) as client:
        drawn = client.dashboards.draw(charts, split="release", until=NOON, bucket="1h")
        with pytest.raises(FilterError):
            client.dashboards.draw(charts, "colour = red")
    number, rate, cost, denials, mistaken = drawn["items"]
    assert (number["total"], number["previous_total"]) == (3, 1)
    assert [release["release"] for release in drawn["releases"]] == ["2"]
    assert (rate["has_data"], cost["has_data"]) == (True, False)
    assert "evidence" in denials["problem"]
    assert "colour" in mistaken["problem"]
    latest = next(series for series in rate["series"] if series["key"] == "2")
    assert latest["values"][-2] == 0.5
    listed = admin.get("/runs", filter=latest["trouble_filter"], **rate["buckets"][-2])["items"]
    assert [one["trace_id"] for one in listed] == [failed.trace_id]

    shown = butfor(admin, "dashboards", "show", "--until", NOON.isoformat()).stdout
    assert "Failure rate  33.3%  0.0% in the period before" in shown
    assert "Releases: shop 2" in shown
    assert "Time to first token" in " ".join(shown.split()).partition("Nothing in this period")[2]
