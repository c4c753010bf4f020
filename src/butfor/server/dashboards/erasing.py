"""Takes a person's identifiers out of what users have saved."""

from collections.abc import Callable
from typing import Any

import re2

from butfor.server.model.filter import quoted
from butfor.server.model.scope import Scope
from butfor.server.store.records import Records
from butfor.server.store.tables.dashboards import saved_views

Masking = Callable[[str], str]

_VALUE = re2.compile(r"""(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s=!<>~(),"']+""")
_ESCAPE = re2.compile(r"(?s)\\(.)")


def masked_filter(text: str, masked: Masking) -> str:
    """Value by value, since a filter may spell an identifier with escapes, and must still parse."""

    def masked_value(found: Any) -> str:
        written: str = found.group()
        value = _ESCAPE.sub(r"\1", written[1:-1]) if written[0] in "\"'" else written
        return written if (left := masked(value)) == value else quoted(left)

    return str(_VALUE.sub(masked_value, text))


def _masked_content(content: dict[str, Any], masked: Masking) -> dict[str, Any]:
    changes: dict[str, Any] = {key: masked(content[key]) for key in ("title", "section") if key in content}
    if "filter" in content:
        changes["filter"] = masked_filter(content["filter"], masked)
    if "charts" in content:
        changes["charts"] = [_masked_content(chart, masked) for chart in content["charts"]]
    return content | changes


def mask_saved_views(records: Records, project: Scope, masked: Masking) -> None:
    """The revision rises, so that a page that is still open cannot save the identifiers back."""
    in_project = saved_views.c.project == project.project
    with records.writing() as connection:
        for row in connection.execute(saved_views.select().where(in_project)).all():
            name, content = masked(row.name), _masked_content(row.content, masked)
            if (name, content) != (row.name, row.content):
                change = saved_views.update().where(in_project, saved_views.c.id == row.id)
                connection.execute(change.values(name=name, content=content, revision=row.revision + 1))
