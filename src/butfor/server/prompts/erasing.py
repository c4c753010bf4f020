"""Takes an erased person out of prompts. It is the one change that a version can undergo.

A version is masked and not deleted, because applications are running on it.
"""

from collections.abc import Callable
from typing import Any

import re2
from sqlalchemy import select

from butfor.server.model.removal import ERASED
from butfor.server.model.scope import Scope
from butfor.server.prompts.rows import IS_STANDING
from butfor.server.prompts.writer import stored_content
from butfor.server.store.records import Records
from butfor.server.store.tables.prompts import prompt_label_moves as moves
from butfor.server.store.tables.prompts import prompt_versions as versions
from butfor.server.store.tables.prompts import prompts
from butfor.templates import Template, TemplateError, check

Masking = Callable[[Any], Any]  # of a JSON value

_ERASED_NAME = ERASED.strip("[]")
_ERASED_VARIABLE = re2.compile(r"\{\{[^{}\n]*" + re2.escape(ERASED) + r"[^{}\n]*\}\}")


def mask_prompts(records: Records, project: Scope, masked: Masking) -> None:
    for table, column in (prompts, "description"), (moves, "note"), (versions, "note"):
        chosen = select(*table.primary_key, table.c[column]).where(table.c.project == project.project)
        with records.writing() as connection:
            for *key, text in connection.execute(chosen).all():
                if text and masked(text) != text:
                    this = (part == value for part, value in zip(table.primary_key, key, strict=True))
                    connection.execute(table.update().where(*this), {column: masked(text)})
    standing = versions.c.project == project.project, IS_STANDING
    with records.reading() as connection:
        found = connection.execute(
            select(versions.c.name, versions.c.version, versions.c.content).where(*standing)
        )
        naming = [(name, version, content) for name, version, content in found if masked(content) != content]
    for name, version, content in naming:
        if (template := _masked_template(content, masked)).to_json() != content:
            values = stored_content(template, check(template)) | {"masked": True, "type": template.type}
            with records.writing() as connection:
                this_version = versions.c.name == name, versions.c.version == version
                connection.execute(versions.update().where(*standing, *this_version), values)


def _masked_template(content: dict[str, Any], masked: Masking) -> Template:
    def field(name: str, value: Any) -> Any:
        if name == "role" or value is None:
            return value
        if name == "messages":
            return [{key: field(key, item) for key, item in message.items()} for message in value]
        if name == "placeholder":
            return masked(value).replace(ERASED, _ERASED_NAME)
        if name in ("text", "content"):
            return _ERASED_VARIABLE.sub(lambda found: found[0].replace(ERASED, _ERASED_NAME), masked(value))
        return masked(value)

    try:
        return Template.from_json({name: field(name, value) for name, value in content.items()})
    except TemplateError:  # an erasure must not fail on a template that masking has broken
        return Template(ERASED)
