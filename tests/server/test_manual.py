from pathlib import Path

import pytest

from butfor.server.model.filter import FIELDS
from butfor.server.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", Settings.model_fields)
def test_every_setting_is_documented(name):
    assert f"`BUTFOR_{name.upper()}`" in (DOCS / "server.md").read_text() + (DOCS / "cluster.md").read_text()


@pytest.mark.parametrize("field", FIELDS, ids=lambda field: field.name)
def test_every_filter_field_is_documented(field):
    written = f"`{field.name}" if field.name.endswith(".") else f"`{field.name}`"
    assert written in (DOCS / "finding.md").read_text()
