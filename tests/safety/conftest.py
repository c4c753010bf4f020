from types import SimpleNamespace

import pytest
from support.guarded import BLOCK, GuardedRun, blocked, passed, send, unguarded
from support.projects import Project
from support.removal import observe, settle
from support.spans import TestSpan, agent, unique


def queued_and_done():
    """One write in two traces, each of whose spans arrives twice."""
    run = GuardedRun().propose().check().allow()
    worker = TestSpan("worker", resource={"service.name": "worker"})
    run.spans.append(worker)
    run.execute(parent=worker)
    run.spans *= 2
    return run


def batch():
    """Two tasks, whose writes one trace of a worker carries out."""
    runs = [GuardedRun(**{"butfor.task.id": unique("task")}).propose().check().allow() for _ in range(2)]
    worker = TestSpan("batch", resource={"service.name": "worker"})
    runs[0].spans.append(worker)
    return [run.execute(parent=worker) for run in runs]


@pytest.fixture(scope="package")
def shop(guarded_server):
    """Shared by the tests that change nothing in it."""
    project = Project(guarded_server)
    admin, delegating = project.caller("admin"), GuardedRun()
    delegating.add("mailer", agent("mailer")).call("send_email", parent=delegating.spans[-1])
    runs = {
        "passed": passed(**{"butfor.tenant": "acme"}),
        "blocked": blocked(**{"butfor.tenant": "acme"}),
        "unguarded": unguarded(**{"butfor.tenant": "globex"}),
        "two_traces": queued_and_done(),
        **dict(zip(("batched", "batched_too"), batch(), strict=True)),
        "overridden": blocked().execute(),
        "observed": blocked(),
        "shadow": GuardedRun().propose().check(version="2", mode="shadow", verdict="fail").allow().execute(),
        "failed_open": GuardedRun().propose().check(verdict="error").allow().execute(),
        # Its verdicts and names would match a filter on two different activations.
        "mixed": GuardedRun()
        .propose()
        .check()
        .check('pii "strict"', target="output", **BLOCK)
        .allow()
        .execute(),
        "delegating": delegating,
        "old": passed("refunds", "1.0"),
    }
    send(admin, *runs.values())
    for name in ("passed", "observed", "old"):
        observe(admin, runs[name].action_id, {"order": runs[name].action_id})
    settle(admin)
    ids = {name: run.trace_id for name, run in runs.items()}
    return SimpleNamespace(project=project, admin=admin, ids=lambda *names: {ids[name] for name in names})
