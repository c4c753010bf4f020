"""A kind of source is one module in `butfor.reconcilers.kinds`."""

from support.spans import unique
from typer.testing import CliRunner

from butfor.cli import app
from butfor.reconcilers import kinds
from reconciliation.world import explanation, reconciler, refund

MODULE = """
import csv

from butfor.reconcilers.records import collect
from butfor.reconcilers.source import Lookup, Source, SourceSettings
from butfor.reconcilers.templates import fill


class SheetSettings(SourceSettings):
    file: str


class SheetLookup(Lookup):
    where: dict[str, str]

    def templates(self):
        return self.where


class SheetSource(Source[SheetSettings, SheetLookup]):
    settings_type, lookup_type = SheetSettings, SheetLookup

    def read(self, lookup, values):
        wanted = fill(lookup.where, values).items()
        with (self.folder / self.settings.file).open() as file:
            return collect(row for row in csv.DictReader(file) if wanted <= row.items())

    def probe(self, lookup):
        return "the sheet is declared"


SOURCE = SheetSource
"""

FILE = """
[sources.books]
kind = "sheet"
file = "refunds.csv"

[actions.NAME]
source = "books"
where = { order_id = "{arguments.order_id}" }
"""


def test_it_reconciles_for_a_server_that_has_never_heard_of_it(server, tmp_path, monkeypatch):
    action, file = unique("refund"), tmp_path / "reconcilers.toml"
    (tmp_path / "sheet.py").write_text(MODULE)
    (tmp_path / "refunds.csv").write_text("order_id,cents\nA-1,1250\nA-2,1250\nA-1,1250\n")
    file.write_text(FILE.replace("NAME", action))
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(tmp_path)])
    server.send(*(run := refund("A-1", name=action)).spans())

    result = CliRunner().invoke(app, ["reconcile", str(file), "--once", "--url", server.url])
    assert result.exit_code == 0, result.output
    assert explanation(server, run)["actions"][0]["final_state"] == "duplicated"
    assert reconciler(server, action)["kind"] == "sheet"
