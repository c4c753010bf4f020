import re
import subprocess

import pytest
from docs.manual import PAGES, ROOT

BY_PATH = {page.path: page for page in PAGES}


def leads_somewhere(source, link):
    name, _, anchor = link.partition("#")
    target = (source.parent / name).resolve() if name else source
    return target.exists() and (not anchor or anchor in BY_PATH[target].anchors)


@pytest.mark.parametrize("page", PAGES, ids=repr)
def test_every_link_leads_to_a_file_and_a_heading(page):
    relative = [link for link in page.links if "://" not in link]
    assert [link for link in relative if not leads_somewhere(page.path, link)] == []


def test_every_page_that_the_code_names_exists():
    command = ["git", "grep", "-IoE", r"\bdocs/[a-z-]+\.md(#[a-z0-9-]+)?", "--", ":!*/static/*"]
    found = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert [one for one in found if not leads_somewhere(ROOT / "README.md", one.partition(":")[2])] == []


def test_the_readme_lists_every_page():
    table = PAGES[0].text.partition("\n## Documentation\n")[2]
    assert set(re.findall(r"docs/([\w-]+\.md)", table)) == {path.name for path in ROOT.glob("docs/*.md")}
