"""Fills the report's template."""

import json
from datetime import datetime
from functools import cache
from typing import Any

from jinja2 import Template

from butfor.server.analysis import wording
from butfor.server.analysis.report.rails import ROW_HEIGHT, rails
from butfor.server.analysis.report.templates import template
from butfor.server.model.explanation import AlignedStep, Comparison, Explanation
from butfor.server.model.span import SpanRef
from butfor.server.model.task import Task

_MOST_ROWS = 40
_LONGEST_VALUE = 300


def _value(value: Any) -> str:
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return "absent" if value is None else wording.shortened(written, _LONGEST_VALUE)


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()


@cache
def _template() -> Template:
    return template("butfor.server.analysis.report", "report.html", value=_value, label=_label)


def _stands_out(step: AlignedStep) -> bool:
    return step.first_divergence or (step.change != "same" and not step.expected)


def render_report(task: Task, explanation: Explanation, comparison: Comparison, made_at: datetime) -> str:
    blamed = {SpanRef(finding.trace_id, finding.span_id) for finding in explanation.findings}
    writes = sorted(
        explanation.writes, key=lambda write: SpanRef(write.trace_id, write.span_id) not in blamed
    )
    steps = list(filter(_stands_out, comparison.steps))
    first = next((place for place, step in enumerate(steps) if step.first_divergence), 0)
    return _template().render(
        run=task.traces[0],
        traces=task.traces,
        review=task.review,
        explanation=explanation,
        comparison=comparison,
        writes=writes,
        steps=steps,
        first_step=max(0, first - _MOST_ROWS // 2),
        rails=rails(explanation.graph),
        row_height=ROW_HEIGHT,
        most=_MOST_ROWS,
        made_at=made_at,
    )
