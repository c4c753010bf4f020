"""The record store of a later Butfor, whose one further revision adds the table `later`."""

import shutil
from pathlib import Path

from butfor.server.store import formats, migrations, records

NEXT = f"{int(formats.REVISION) + 1:04}"

_REVISION = f"""
from alembic import op
from sqlalchemy import Column, String

revision, down_revision = "{NEXT}", "{formats.REVISION}"


def upgrade():
    op.create_table("later", Column("id", String))
    op.execute("INSERT INTO later SELECT id FROM projects")
    assert not {{fails}}
"""


def become_a_later_butfor(monkeypatch, folder, fails=False):
    shutil.copytree(Path(migrations.__file__).parent, folder)
    (folder / "versions/later.py").write_text(_REVISION.format(fails=fails))
    monkeypatch.setattr(records, "MIGRATIONS", str(folder))
    for module in formats, records:
        monkeypatch.setattr(module, "REVISION", NEXT)
