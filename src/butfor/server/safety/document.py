"""A safety case as one HTML file."""

from functools import cache

from jinja2 import Template

from butfor.server.analysis.report.templates import template
from butfor.server.analysis.wording import counted
from butfor.server.safety.model import SafetyCase


@cache
def _template() -> Template:
    return template("butfor.server.safety", "case.html", counted=counted, number="{:,}".format)


def render_case(case: SafetyCase) -> str:
    return _template().render(case=case)
