import importlib
import pkgutil
from pathlib import Path

from butfor.server import dialects
from butfor.server.dialects.registry import DIALECTS


def test_every_dialect_is_registered():
    modules = [
        importlib.import_module(module.name)
        for module in pkgutil.iter_modules(dialects.__path__, f"{dialects.__name__}.")
    ]
    assert {module.DIALECT for module in modules if hasattr(module, "DIALECT")} == set(DIALECTS)


def test_every_dialect_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "frameworks.md").read_text()
    assert [dialect.name for dialect in DIALECTS if f"| `{dialect.name}` |" not in manual] == []
