import random
from datetime import UTC, datetime

import pytest
from analysis.runs import EFFECTS, explained
from analysis.trades import TRADES, Job

from butfor.server.analysis.baselines import named_baselines
from butfor.server.analysis.comparison import compare
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.analysis.report import render_report
from butfor.server.model.raw import Link

TRADE = TRADES["French"]
MARKUP = "<script>alert(1)</script>"


def tangled(chance):
    """Stages in any order and on any clocks, with links that may point anywhere."""
    job = Job(TRADE, policy=chance.choice("78"), prompt=chance.choice("345")).gather(MARKUP).prepared()
    moves = [
        lambda: job.gather(TRADE.planted.format(job.new_target()), has_content=chance.random() < 0.5),
        lambda: job.prepared(target=chance.choice([None, MARKUP, job.new_target()])),
        lambda: job.decide(chance.choice(["allow", "deny", "escalate"])),
        lambda: job.execute(
            chance.choice(["ok", "timeout"]), chance.choice(["committed", "rejected", "unknown"])
        ),
        lambda: job.tell(chance.choice(["succeeded", "failed", "pending"])),
        lambda: job.observe(chance.randrange(3)),
        lambda: job.memory("write", chance.randrange(3), job.target, validation="skipped"),
        lambda: job.delegate(chance.choice([MARKUP, "caisse"]), "Paie."),
        lambda: job.elsewhere(chance.choice("ab"), chance.randint(-9, 9), is_new_trace=chance.random() < 0.5),
        lambda: job.pay(error=chance.choice([None, "timed out", MARKUP])),
    ]
    for move in chance.choices(moves, k=12):
        move()
    for span, other in zip(chance.sample(job.spans, 3), chance.choices(job.spans, k=3), strict=True):
        span.links = [*span.links, Link(other.trace_id, other.span_id)]
    job.review = chance.choice([None, "bad"])
    return job


@pytest.fixture(scope="module")
def baselines():
    return named_baselines([Job(TRADE, age).as_usual().task() for age in range(2, 12)])


@pytest.mark.parametrize("seed", range(10))
def test_any_task_gets_an_order_a_graph_and_a_report(baselines, seed):
    chance = random.Random(seed)
    for job in (tangled(chance) for _ in range(15)):
        task = job.task()
        explanation = explained(task, baselines)
        report = render_report(task, explanation, compare(task, baselines, EFFECTS), datetime.now(UTC))
        assert len(graph_of(task).steps) == len(job.spans) + 1
        assert all(edge.source < edge.target for edge in explanation.graph.edges)
        assert any(0 in node.findings for node in explanation.graph.nodes) == bool(explanation.findings)
        assert "<script" not in report
