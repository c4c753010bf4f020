"""A little traffic whose every figure is known, and the parts that answer questions about it."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from butfor.server.capture.service import Capture
from butfor.server.investigation.run_lists import RunLists
from butfor.server.investigation.verdict_index import VerdictIndex
from butfor.server.model.metrics import Question
from butfor.server.model.price import Price
from butfor.server.model.time import nanoseconds
from butfor.server.store.alterations import Alterations, RowChanges
from butfor.server.store.outlines import Outlines
from butfor.server.traffic.metrics import Metrics
from support.removal import until
from support.spans import MILLISECOND, TestSpan, agent, chat, tool, unique
from support.workshop import Workshop

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


class Run:
    """Its steps follow one another, in the minute after noon that it is given."""

    def __init__(self, minute, workflow="support", release="1", ms=1000, error=None, **context):
        resource = {"service.name": "shop", "service.version": release}
        names = {
            "user": "user.id",
            "tenant": "butfor.tenant",
            "task": "butfor.task.id",
            "session": "session.id",
        }
        names |= {"order": "butfor.key.order", "prompt": "butfor.artifact.prompt.main"}
        attributes = agent(workflow) | {names[name]: value for name, value in context.items()}
        self._next_ns = nanoseconds(NOON + minute * MINUTE)
        self.root = TestSpan(
            workflow, attributes, start_ns=self._next_ns, duration_ms=ms, error=error, resource=resource
        )
        self.trace_id, self.spans = self.root.trace_id, [self.root]

    def step(self, name, attributes, ms=10, parent=None, **fields):
        span = (parent or self.root).child(name, attributes, start_ns=self._next_ns, duration_ms=ms, **fields)
        self._next_ns += int(ms * MILLISECOND)
        self.spans.append(span)
        return self

    def chat(self, model, tokens, ms=100, cached=0, first_ms=None, prompt=None, **fields):
        attributes = chat(tokens=tokens, model=model)
        attributes |= {"gen_ai.usage.cache_read.input_tokens": cached} if cached else {}
        attributes |= {"gen_ai.response.time_to_first_chunk": first_ms / 1000} if first_ms else {}
        attributes |= {"butfor.artifact.prompt.main": prompt} if prompt else {}
        return self.step("chat", attributes, ms, **fields)

    def tool(self, name, ms=10, **fields):
        return self.step(name, tool(name, {}), ms, **fields)

    def action(self, name, decision, *outcomes, parent=None):
        action = {"butfor.kind": "action", "butfor.action.id": unique("act"), "butfor.action.name": name}
        stages = [("propose", {}), ("authorize", {"butfor.decision.outcome": decision})]
        stages += [("execute", {"butfor.execution.outcome": outcome}) for outcome in outcomes]
        for stage, attributes in stages:
            self.step(f"{stage} {name}", action | {"butfor.action.stage": stage} | attributes, parent=parent)
        return self

    def guardrail(self, name, verdict):
        return self.step(name, {"butfor.kind": "guardrail", "butfor.guardrail.verdict": verdict})


class Desk(Workshop):
    """A dollar buys a thousand tokens of `big` and ten thousand of `small`; cached ones are free."""

    def __init__(self, stores):
        super().__init__(stores)
        self.lists = RunLists(stores, self.index, Capture(stores))
        self.verdicts = VerdictIndex(stores, self.tasks, self.explanations, self.index, settle_seconds=0)
        parts = {"run_index": self.index, "run_lists": self.lists, "verdict_index": self.verdicts}
        self.metrics = Metrics(SimpleNamespace(stores=stores, **parts))
        self.price("big", 1000)
        self.price("small", 100)

    def price(self, model, per_million):
        self.stores.preferences.set_price(self.scope, Price(model, per_million, per_million, 0))

    def record(self, *runs):
        self.send(*(span for run in runs for span in run.spans))
        self.index.catch_up(self.scope)

    def explain_all(self):
        self.index.catch_up(self.scope)
        list(self.verdicts.work(self.scope))

    def question(self, metric, split=None, filter="", **more):
        within = {"since": NOON, "until": NOON + 10 * MINUTE, "bucket": "1m"}
        return Question(metric, split, filter, **within | more)

    def ask(self, *arguments, scope=None, **more):
        return self.metrics.answer(scope or self.scope, self.question(*arguments, **more))

    def row(self, run):
        self.index.catch_up(self.scope)
        return self.stores.runs.seen(self.scope, [run.trace_id])[run.trace_id]

    def mark(self, *runs):
        return self.index.sample_out(self.scope, {run.trace_id: self.row(run).received_ns for run in runs})

    def delete_spans(self, *runs):
        found = Outlines(self.stores.engine).of_traces(self.scope, {run.trace_id for run in runs})
        removed = [row.received_ns for rows in found.values() for row in rows]
        Alterations(self.stores.engine).change_spans(self.scope, RowChanges(removed))
        self.explanations.forget()

    def drop(self, *runs):
        assert self.mark(*runs) == {run.trace_id for run in runs}
        self.delete_spans(*runs)


def sample_out(admin, *runs):
    """On a running server. Three earlier runs of the workflow stay, as the good ones to compare with."""
    admin.put("/sampling", {"enabled": True, "rate": 0, "good_runs": 3, "grace_seconds": 1})
    admin.put("/prices/big", {"input": 1000, "output": 1000})
    good = [Run(minute - 10, runs[0].root.name).chat("big", (1000, 0)) for minute in range(3)]
    for run in (*good, *runs):
        admin.send(*run.spans)
    until(lambda: admin.get("/runs/overview")["sampled_out"], lambda count: count == len(runs), pause=0.3)
    until(lambda: admin.get("/sampling")["dropped_bytes"], bool)  # marking comes before deleting
    path = f"/traces/{runs[0].trace_id}"
    assert admin.request("GET", path).status_code == 410
