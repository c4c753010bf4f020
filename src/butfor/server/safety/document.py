"""A safety case as one HTML file. Every value is escaped on its way in."""

from datetime import UTC, datetime
from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from butfor.server.analysis import report
from butfor.server.analysis.wording import counted
from butfor.server.safety.model import SafetyCase


def _utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


@cache
def _template() -> Template:
    environment = Environment(
        loader=ChoiceLoader(
            [PackageLoader(name, ".") for name in (__name__.rpartition(".")[0], report.__name__)]
        ),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"utc": _utc, "counted": counted, "number": "{:,}".format}
    return environment.get_template("case.html")


def render_case(case: SafetyCase) -> str:
    return _template().render(case=case)
