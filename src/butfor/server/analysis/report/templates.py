"""Templates of the HTML files that stand alone. Every value is escaped on its way in."""

from collections.abc import Callable
from datetime import UTC, datetime

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from butfor.server.model.time import moment

_WITH_THE_STYLE = "butfor.server.analysis.report"


def _utc(time: datetime | int) -> str:
    when = time.astimezone(UTC) if isinstance(time, datetime) else moment(time)
    return f"{when:%Y-%m-%d %H:%M:%S} UTC"


def template(package: str, name: str, **filters: Callable[..., str]) -> Template:
    """It may include `report.css`, and has the filter `utc`."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(one, ".") for one in (package, _WITH_THE_STYLE)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"utc": _utc, **filters}
    return environment.get_template(name)
