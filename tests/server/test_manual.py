from pathlib import Path

import pytest

from butfor.server.model.filter import FIELDS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.name)
def test_every_filter_field_is_documented(field):
    written = f"`{field.name}" if field.name.endswith(".") else f"`{field.name}`"
    assert written in (DOCS / "finding.md").read_text()
