"""A shop's traffic: mostly ordinary reads, some tasks that matter, and the totals that it comes to."""

import json
import random
import time
from dataclasses import dataclass, field

from support.spans import MILLISECOND, TestSpan, agent, chat, say, tool

MODEL = "shop-model"
PRICE = {"input": 2.0, "output": 8.0}
WORKFLOWS = {"orders": 400, "faq": 150, "shipping": 900}  # with their median durations in milliseconds

# What a task is, how many of a thousand are so, and the reason for which it must be kept.
KINDS = {
    "stock_write": (8, "write"),
    "annotated_write": (4, "write"),
    "refund": (6, "write"),
    "late_approval": (6, "escalation"),
    "denied": (4, "denial"),
    "guardrail_hit": (4, "guardrail"),
    "failed_evaluation": (4, "failed_evaluation"),
    "disliked": (4, "negative_feedback"),
    "error": (6, "error"),
    "slow": (3, "slow"),
    "timed_out": (4, "ambiguous"),
    "memory_write": (4, "memory_write"),
    "rootless": (3, "unfinished"),
}


@dataclass
class SentTask:
    kind: str
    task_id: str
    spans: list = field(default_factory=list)
    late: list = field(default_factory=list)  # a trace of its own, to be sent long after

    @property
    def trace_id(self):
        return self.spans[0].trace_id

    @property
    def reason(self):
        return KINDS[self.kind][1] if self.kind in KINDS else None

    def traces(self):
        return [spans for spans in (self.spans, self.late) if spans]


@dataclass
class Totals:
    runs: int = 0
    spans: int = 0
    failed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    durations_ms: list = field(default_factory=list)

    @property
    def cost(self):
        return (self.input_tokens * PRICE["input"] + self.output_tokens * PRICE["output"]) / 1e6

    def add(self, spans):
        self.runs += 1
        self.spans += len(spans)
        self.failed += any(span.error and not span.parent_id for span in spans)
        self.input_tokens += sum(span.attributes.get("gen_ai.usage.input_tokens", 0) for span in spans)
        self.output_tokens += sum(span.attributes.get("gen_ai.usage.output_tokens", 0) for span in spans)
        ends, starts = [span.end_ns for span in spans], [span.start_ns for span in spans]
        self.durations_ms.append((max(ends) - min(starts)) / MILLISECOND)


def stage(parent, action_id, name, **attributes):
    shared = {"butfor.kind": "action", "butfor.action.id": action_id, "butfor.action.name": "refund"}
    given = {f"butfor.{key.replace('_', '.', 1)}": value for key, value in attributes.items()}
    start_ns = parent.start_ns + (20 + 2 * ["propose", "authorize", "execute"].index(name)) * MILLISECOND
    attributes = shared | {"butfor.action.stage": name} | given
    return parent.child(f"{name} refund", attributes, start_ns=start_ns, duration_ms=1)


def memory(operation, key, revision):
    facts = {"operation": operation, "key": key, "revision": revision, "content": "Ships by rail."}
    return {"butfor.kind": "memory"} | {f"butfor.memory.{name}": value for name, value in facts.items()}


def guardrail(verdict):
    facts = {"verdict": verdict, "target": "input", "mode": "shadow"}
    return {"butfor.kind": "guardrail"} | {f"butfor.guardrail.{name}": value for name, value in facts.items()}


class MixedTraffic:
    def __init__(self, seed=1):
        self._random = random.Random(seed)
        self._made = 0
        self._start_ns = time.time_ns() - 3 * 3600 * 10**9
        self.totals = Totals()

    def tasks(self, count):
        """Each kind comes up among the first few, however few there are."""
        names, shares = list(KINDS), [share for share, _ in KINDS.values()]
        drawn = self._random.choices([*names, "ordinary"], [*shares, 1000 - sum(shares)], k=count)
        certain = names[self._made :]
        return [self.task(kind) for kind in [*certain, *drawn][:count]]

    def task(self, kind="ordinary", workflow=None):
        self._made += 1
        order, workflow = f"A-{self._made + 10_000}", workflow or self._random.choice(list(WORKFLOWS))
        task = SentTask(kind, f"task-{self._random.getrandbits(64):016x}")
        pace = 40 if kind == "slow" else 1
        duration_ms = round(
            max(WORKFLOWS.get(workflow, 300) * self._random.lognormvariate(0, 0.3) * pace, 40)
        )
        question, answer = f"Where is order {order}?", f"Order {order} is on its way."
        root = self._root(task, workflow, agent(workflow, question, answer), duration_ms)
        tokens = self._random.randint(200, 3000), self._random.randint(10, 400)
        call = chat([say("user", question)], [say("assistant", answer)], tokens, MODEL)
        lookup = tool("get_order", {"order": order}, {"order": order, "amount": 40, "status": "shipped"})
        task.spans = [root, self._step(root, "get_order", lookup, 2), self._step(root, "chat", call, 8)]
        self._make_it(task, root, order)
        for spans in task.traces():
            self.totals.add(spans)
        return task

    def _root(self, task, workflow, attributes, duration_ms):
        self._start_ns += 50 * MILLISECOND
        release = {"service.name": "shop", "service.version": self._random.choice(("1.0", "1.1"))}
        return TestSpan(
            workflow,
            attributes | {"butfor.task.id": task.task_id},
            trace_id=f"{self._random.getrandbits(128):032x}",
            start_ns=self._start_ns,
            duration_ms=duration_ms,
            resource=release,
        )

    def _step(self, root, name, attributes, after_ms=14):
        return root.child(name, attributes, start_ns=root.start_ns + after_ms * MILLISECOND)

    def _make_it(self, task, root, order):
        def add(name, attributes):
            task.spans.append(self._step(root, name, attributes))

        match task.kind:
            case "ordinary" if self._made % 5 == 0:
                add("recall", memory("read", "shipping-policy", "1"))
            case "ordinary" if self._made % 5 == 1:
                add("topic", guardrail("pass"))
            case "stock_write":
                add("cancel_order", tool("cancel_order", {"order": order}))
            case "annotated_write":
                add("get_label", tool("get_label", {"order": order}) | {"butfor.action.effect": "write"})
            case "guardrail_hit":
                add("topic", guardrail("fail"))
            case "failed_evaluation":
                add("tone", {"butfor.kind": "evaluation", "gen_ai.evaluation.score.label": "fail"})
            case "memory_write":
                add("remember", memory("write", "shipping-policy", str(self._made)))
            case "error":
                root.error = "The model did not answer"
            case "rootless":
                del task.spans[0]
                task.spans[0].attributes["butfor.task.id"] = task.task_id
            case "refund" | "late_approval" | "denied" | "timed_out":
                self._act(task, root, order)

    def _act(self, task, root, order):
        action, arguments = f"act-{task.task_id}", json.dumps({"order": order, "amount": 40})
        outcome = {"late_approval": "escalate", "denied": "deny"}.get(task.kind, "allow")
        task.spans += [
            stage(root, action, "propose", action_arguments=arguments),
            stage(root, action, "authorize", decision_id=f"d1-{action}", decision_outcome=outcome),
        ]
        sent = {"action_arguments": arguments, "execution_outcome": "committed"}
        if task.kind == "timed_out":
            sent |= {"execution_outcome": "unknown", "execution_transport": "timeout"}
        if outcome == "allow":
            task.spans.append(stage(root, action, "execute", **sent))
        if outcome == "escalate":
            later = self._root(task, "approvals", agent("approvals"), 60)
            approval = {
                "decision_id": f"d2-{action}",
                "decision_outcome": "allow",
                "decision_approver": "kim",
            }
            task.late = [
                later,
                stage(later, action, "authorize", **approval),
                stage(later, action, "execute", **sent),
            ]
