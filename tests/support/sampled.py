"""A project whose jobs a test runs itself, so that it can come between their steps."""

import json
import time

from butfor.server import otlp
from butfor.server.evaluation.feedback.given import NewFeedback
from butfor.server.model.sampling import Policy
from butfor.server.model.scope import Scope
from butfor.server.store import tables
from butfor.server.store.outlines import Outlines
from support.mixed_traffic import MixedTraffic
from support.spans import trace_request, unique


class SampledShop:
    def __init__(self, services):
        self.services, self.stores, self.sampling = services, services.stores, services.sampling
        self.scope, self.traffic = Scope(unique("project"), "admin"), MixedTraffic()
        project = {"id": self.scope.project, "name": self.scope.project, "created_ns": 0}
        with self.stores.records.writing() as connection:
            connection.execute(tables.projects.insert().values(project))
        self.jobs = {
            "explanations": services.verdict_index,
            "the prompt monitor": services.prompt_monitor,
            "evaluation rules": services.evaluation.scores,
            "the registry": services.registry,
        }

    def turn_on(self, include_stored=False, **policy):
        """Unless told otherwise it keeps no ordinary task, and gives no grace."""
        strictest = {"enabled": True, "rate": 0, "grace_seconds": 0, "good_runs": 0}
        self.sampling.set(self.scope, Policy(**strictest | policy), include_stored)

    def tasks(self, count, kind="ordinary", workflow="orders"):
        """All equally slow, so that none is an outlier."""
        tasks = [self.traffic.task(kind, workflow) for _ in range(count)]
        for task in tasks:
            task.spans[0].duration_ms = 100
        return tasks

    def record(self, *tasks):
        self.send(*(span for task in tasks for span in task.spans))
        return tasks

    def send(self, *spans):
        records = otlp.decode_traces(json.dumps(trace_request(spans)).encode(), otlp.Encoding.JSON).records
        self.stores.writer.write(self.scope, self.services.preparer.span_rows(self.scope, records)).result()

    def rate(self, task, rating):
        said = NewFeedback(trace_id=task.trace_id, rating=rating)
        self.services.evaluation.feedback.from_application(self.scope, [said])

    def run_jobs(self):
        self.services.run_index.catch_up(self.scope)
        for job in self.jobs.values():
            list(job.work(self.scope))

    def sweep(self):
        self.run_jobs()
        list(self.sampling.work(self.scope))
        return self.sampling.state(self.scope)

    def rows(self, task):
        return len(Outlines(self.stores.engine).of_traces(self.scope, [task.trace_id]).get(task.trace_id, ()))

    def why(self, task):
        return [one.reason for one in self.sampling.of_run(self.scope, task.trace_id).reasons]

    def listed(self, *tasks):
        """Those that are stored and not marked as dropped."""
        self.services.run_index.catch_up(self.scope)
        found = self.stores.runs.get(self.scope, [task.trace_id for task in tasks])
        return [task for task in tasks if task.trace_id in found]

    def audit(self):
        audit = self.services.ledger.start_audit(self.scope)
        while audit.status == "running":
            time.sleep(0.02)
        return audit
