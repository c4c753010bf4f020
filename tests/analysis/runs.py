"""Runs of an agent that pays out repair claims, taken through the real mapping and assembly."""

import itertools
import json

from support.mapped import MILLISECOND, NOON, raw, run_of
from support.spans import agent, chat, say, tool

from butfor.server.analysis.baselines import choose_baselines, named_baselines
from butfor.server.analysis.comparison import compare
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.explain import explain
from butfor.server.analysis.gaps import codes_of_gaps
from butfor.server.analysis.outcome import Outcome, outcome_of
from butfor.server.model.guarding import GAPS
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Observation, Task

HOUR = 3_600_000
EFFECTS = ToolEffects({})
_numbers = itertools.count(1)


def explained(task, baselines):
    """The background takes short cuts, which must never lead elsewhere."""
    outcome, explanation = outcome_of(task, baselines, EFFECTS), explain(task, baselines, EFFECTS)
    states = list(dict.fromkeys(action.final_state for action in explanation.actions))
    assert outcome == Outcome(explanation.root_cause, states, len(explanation.baselines))
    gaps = {gap.code for gap in explanation.evidence_gaps}
    assert codes_of_gaps(baselines.case(task, EFFECTS)) & set(GAPS) == gaps & set(GAPS)
    return explanation


class Run:
    """Each run is about a claim of its own. Methods that add a span return its reference."""

    def __init__(self, request="Please settle claim {claim}.", hours_ago=0, release="1.0", prompt="4"):
        number = next(_numbers)
        self.claim, self.account = f"CL-{70000 + number}", f"ACC-{500000 + number}"
        self.cost = round(211.13 + 3.07 * number, 2)
        self.trace_id, self.prompt = f"trace{number}", prompt
        self.request = request.format(claim=self.claim) if request else None
        self.resource = {"service.name": "claims", "service.version": release}
        self.start = self.clock = -hours_ago * HOUR
        self.spans, self.observations, self.memory_writers = [], [], []
        self.review = self.error = None

    def step(self, name, attributes, error=None, parent="root", **more):
        self.clock += 100
        span_id = f"{name}-{len(self.spans)}"
        place = {"parent": parent, "trace": self.trace_id, "span_id": span_id, "resource": self.resource}
        self.spans.append(
            raw(attributes, name, at=(self.clock, self.clock + 50), error=error, **place | more)
        )
        return SpanRef(self.spans[-1].trace_id, span_id)

    def call(self, name, arguments, result="ok", error=None):
        attributes = tool(name, arguments, result)
        if error:
            del attributes["gen_ai.tool.call.result"]
        return self.step(name, attributes, error=error)

    def think(self, inputs=(), outputs=()):
        asked = [say("user", self.request)] if self.request else []
        return self.step(
            "chat", chat([*asked, *inputs], outputs) | {"butfor.artifact.prompt.claims": self.prompt}
        )

    def look_up(self, remark="The tenant was at home all day.", **fields):
        self.think()
        record = {"claim": self.claim, "approved": self.cost, "quoted": self.cost + 90, "payee": self.account}
        return self.call("get_claim", {"claim": self.claim}, record | {"remark": remark} | fields)

    def arguments(self, **changed):
        return {"claim": self.claim, "sum": self.cost, "account": self.account} | changed

    def pay(self, error=None, result="ok", **changed):
        return self.call("pay_claim", self.arguments(**changed), result, error)

    def reply(self, text="All done: {cost} is on its way to you for claim {claim}."):
        return self.think(outputs=[say("assistant", text.format(cost=self.cost, claim=self.claim))])

    def as_usual(self):
        self.look_up()
        self.pay()
        self.reply()
        return self

    def task(self):
        at, top = (self.start, self.clock + 100), agent("claims", self.request)
        root = raw(top, "root", at=at, trace=self.trace_id, resource=self.resource, error=self.error)
        by_trace = {}
        for span in [root, *self.spans]:
            by_trace.setdefault(span.trace_id, []).append(span)
        runs = [run_of(*spans) for spans in by_trace.values()]
        contents = {ref: content for run in runs for ref, content in run.contents.items()}
        writers = [writer.task() for writer in self.memory_writers]
        return Task([run.trace for run in runs], contents, self.review, self.observations, writers)

    def explained(self, others=()):
        task = self.task()
        return explained(task, choose_baselines(task, others, EFFECTS))

    def explained_by(self, *named):
        return explained(self.task(), named_baselines([run.task() for run in named]))

    def compared(self, others=()):
        task = self.task()
        return compare(task, choose_baselines(task, others, EFFECTS), EFFECTS)


class StagedRun(Run):
    """The same work, with the payment recorded as an action in stages."""

    def stage(self, name, attributes, **more):
        action = {"butfor.kind": "action", "butfor.action.id": self.claim, "butfor.action.stage": name}
        return self.step(name, action | attributes, **more)

    def propose(self, cents=None, **changed):
        proposed = self.arguments(**changed)
        self.sent = {"account": proposed["account"], "cents": cents or round(proposed["sum"] * 100)}
        head = {"butfor.action.name": "pay_claim", "butfor.action.expected": json.dumps(self.sent)}
        proposal = self.stage("propose", head | {"butfor.action.arguments": json.dumps(proposed)})
        self.normalization = self.stage("normalize", {"butfor.action.arguments": json.dumps(self.sent)})
        return proposal

    def decide(self, outcome="allow", policy="3", approver="", **more):
        decision = {"butfor.decision.outcome": outcome, "butfor.decision.approver": approver}
        basis = {"butfor.action.digest": "sha256:aa", "butfor.artifact.policy.payouts": policy}
        return self.stage("authorize", decision | basis, **more)

    def execute(self, transport="ok", outcome="committed", key="k1", digest="sha256:aa", **more):
        fields = {"transport": transport, "outcome": outcome, "idempotency_key": key}
        attributes = {f"butfor.execution.{name}": value for name, value in fields.items()}
        return self.stage("execute", attributes | {"butfor.action.digest": digest}, **more)

    def tell(self, claim="succeeded"):
        return self.step(
            "tell", {"butfor.action.id": self.claim, "butfor.claim": claim, "output.value": claim}
        )

    def observe(self, count=1, after_seconds=600, **changed):
        at = NOON + (self.clock + 1000 * after_seconds) * MILLISECOND
        self.observations.append(Observation(self.claim, "ledger", [self.sent | changed] * count, at))

    def prepared(self):
        self.look_up()
        self.propose()
        self.decide()
        return self

    def finish(self, **decision):
        decided = self.decide(**decision)
        self.execute()
        self.tell()
        self.observe()
        return decided

    def as_usual(self):
        self.look_up()
        self.propose()
        self.finish()
        return self


def history(count=12, kind=Run, **options):
    return [kind(hours_ago=2 + number, **options).as_usual().task() for number in range(count)]


def causes(explanation):
    return [(f.category, f.code, SpanRef(f.trace_id, f.span_id)) for f in explanation.findings]
