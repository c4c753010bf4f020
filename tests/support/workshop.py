"""The investigating parts on the real engine in this process, where a test can count their work."""

import json
import tempfile
from contextlib import contextmanager

from butfor.server import otlp
from butfor.server.ingest.observations import record_observations
from butfor.server.investigation.explanations import Explanations
from butfor.server.investigation.run_index import RunIndex
from butfor.server.investigation.tasks import Tasks
from butfor.server.investigation.traces import Traces
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.model.scope import Scope
from butfor.server.store import tables
from butfor.server.store.stores import Stores
from support.parts import preparer_for
from support.spans import trace_request, unique


@contextmanager
def opened_stores(folder):
    temporary_folder = tempfile.tempdir
    stores = Stores(folder, min_free_bytes=0)
    try:
        yield stores
    finally:
        stores.close()
        tempfile.tempdir = temporary_folder


class Workshop:
    """Has a project of its own, and no background jobs."""

    def __init__(self, stores):
        self.stores, self.scope = stores, Scope(unique("project"), "admin")
        project = {"id": self.scope.project, "name": self.scope.project, "created_ns": 0}
        with stores.records.writing() as connection:
            connection.execute(tables.projects.insert().values(project))
        self.preparer, self.traces = preparer_for(stores), Traces(stores)
        self.index, self.tasks = RunIndex(stores, self.traces), Tasks(stores, self.traces)
        self.explanations = Explanations(stores, self.tasks, self.index)
        self.verdicts = VerdictIndex(stores, self.tasks, self.explanations, self.index, 0)

    def send(self, *spans):
        records = otlp.decode_traces(json.dumps(trace_request(spans)).encode(), otlp.Encoding.JSON).records
        self.stores.writer.write(self.scope, self.preparer.span_rows(self.scope, records)).result()

    def observe(self, *observations):
        record_observations(self.stores.writer, self.preparer, self.scope, list(observations))

    def explain(self, span, scope=None):
        return self.explanations.explain(scope or self.scope, span.trace_id, [])

    def explain_afresh(self, span, scope=None):
        explanations = Explanations(self.stores, Tasks(self.stores, self.traces), self.index)
        return explanations.explain(scope or self.scope, span.trace_id, [])
