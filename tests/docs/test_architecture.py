import re
import tomllib

import pytest
from docs.manual import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
OUTER, SERVER = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][:2]


def rows(folder):
    table = PAGE.partition(f"| `{folder}/` |")[2].partition("\n\n")[0]
    return [set(re.findall("`(.+?)`", line.split("|")[1])) for line in table.splitlines()[2:]]


@pytest.mark.parametrize("folder", ["src/butfor", "src/butfor/server"])
def test_the_page_has_each_part_of_the_tree_and_no_other(folder):
    packages = {f"{path.parent.name}/" for path in (ROOT / folder).glob("*/__init__.py")}
    modules = {path.name for path in (ROOT / folder).glob("[a-z]*.py")}
    assert set().union(*rows(folder)) == packages | modules


@pytest.mark.parametrize(("folder", "contract"), [("src/butfor", OUTER), ("src/butfor/server", SERVER)])
def test_its_rows_are_the_layers_that_the_linter_enforces(folder, contract):
    layers = [set(re.findall(r"(?:butfor\.)?(\w+)", layer)) for layer in contract["layers"]]
    written = [{re.sub(r"/|\.py", "", name) for name in row} & set().union(*layers) for row in rows(folder)]
    assert [row for row in written if row] == layers
