import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.projects import Project
from typer.testing import CliRunner

from butfor import Client
from butfor.cli import app
from butfor.templates import Template, TemplateError, escape
from butfor.templates.files import PromptFile

KEY = "sk-proj-Zx81kQpL0vB7nM4tYw2eRu9iOa3sDf6gHj5kLc"
WRITTEN = """\
description: Refunds
model: gpt-5
parameters:
  temperature: 0.2
  stop:
    - 'no'
messages:
  - role: system
    content: |-
      Refund for {{shop}}.\x20
      \t# Rules: {"a": 1}
  - placeholder: history
  - role: user
    content: '{{question}}'
"""

_AWKWARD = [*" \t\n\r#:-|>'\"\\{}é😀\x85\u2028\ufeff\x00\xa0", "---", "...", "no", "Null", "1e3", "+.5", "a"]
_texts = st.lists(st.sampled_from(_AWKWARD), max_size=6).map("".join)
_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e300, 1e300) | _texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_texts, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=200, deadline=None, database=None)
@given(_texts, _values)
def test_any_version_comes_back_from_its_file_exactly(text, value):
    messages = [{"role": "user", "content": escape(text)}]
    file = PromptFile(Template(messages=messages, parameters={"x": value}), text.strip())
    assert repr(PromptFile.parse(file.written())) == repr(file)


def test_a_line_of_a_prompt_is_a_line_of_its_file():
    file = PromptFile.parse(WRITTEN.replace("'no'", "no"))
    assert file.template.messages[0]["content"] == 'Refund for {{shop}}. \n\t# Rules: {"a": 1}'
    assert file.written() == WRITTEN
    assert PromptFile.parse("text: |\n  Hi").template.text == "Hi\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("model: a\ntext: {{question}}", "Line 2: .*quotation marks"),
        ("text: Order #5", "Line 1: YAML would drop"),
        ("text: a\ntext: b", "Line 2: “text” is given twice"),
        ("text: &a x\nmodel: *a", "Line 1: a value begins with &"),
        ("text: !!python/name:os.getcwd ''", "Line 1: a value begins with &"),
        (f"text: Use: {KEY}", "Line 1: this is not YAML"),
        ("text: a\nparameters:\n\tseed: 1", "Line 3: .*Indent with spaces"),
        ("model: a\ntext:\xa0Hi\ntools: []", "Line 2 has a no-break space"),
        ("```yaml\ntext: a\n```", "Markdown fence"),
        ("text: a\n---\ntext: b", "Line 2: a second document"),
        ("text: a\ntemperature: 0", "under `parameters`"),
        ("Messages: []", "Write `messages`"),
        ("tools: " + "[" * 150, "nests deeper"),
        ("", "must have `text:`"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(source, cause):
    with pytest.raises(TemplateError, match=cause) as raised:
        PromptFile.parse(source)
    assert KEY not in str(raised.value)


@pytest.fixture
def key(guarded_server):
    return Project(guarded_server).key("developer")


@pytest.fixture
def stored(guarded_server, key):
    with Client(guarded_server.url, key) as client:
        yield client.prompts


@pytest.fixture
def prompts(guarded_server, key, tmp_path, monkeypatch):
    """`butfor prompts ...`, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    settings = {"BUTFOR_URL": guarded_server.url, "BUTFOR_KEY": key, "COLUMNS": None, "FORCE_COLOR": None}

    def run(line, status=0):
        result = CliRunner().invoke(app, ["prompts", *line.split()], "", settings, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def write(name, source):
    path = Path("prompts", f"{name}.prompt.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(source.encode())
    return path


def test_a_push_is_all_or_nothing_and_can_be_repeated(prompts, stored):
    write("refund", "\ufeff" + WRITTEN.replace("\n", "\r\n"))
    for source, cause in ("text: Hi {{a b}}", "Line 1"), (f"text: Use {KEY}", "--allow-secrets"):
        write("zeta", source)
        refused = prompts("push", 3)
        assert "zeta.prompt.yaml" in refused and cause in refused
        assert KEY not in refused + prompts("check", 1) + prompts("push --dry-run", 1)
    write("zeta", "text: Hi")
    assert "refund: new." in prompts("push --dry-run")
    assert list(stored.all()) == []
    assert "refund: saved as version 1; production is now there." in prompts("push --label production")
    assert "refund: unchanged, version 1." in prompts("push --label production")
    assert len(list(stored.moves("refund"))) == 1
    prompts("push --check --label production")
    prompts("push --check --label staging", 1)
    prompts("pull refund --dir other")
    assert Path("other/refund.prompt.yaml").read_text() == WRITTEN

    write("zeta", "text: Hi {{who}}")
    assert "- Hi\n+ Hi {{who}}\n" in prompts("push --check", 1)
    assert "needs the new variable “who”" in prompts("push --label production", 2)
    assert stored.get("zeta")["latest_version"] == 1
    prompts("push --label production --yes")
    write("zeta", "text: Hi")
    assert "zeta: saved as version 3." in prompts("push")


def test_neither_push_nor_pull_loses_an_edit(prompts, stored):
    path = write("desk/greeting", "text: One\n")
    write(".drafts/greeting", "text: Hidden\n")
    prompts("push")
    stored.save("greeting", "Two")
    assert "behind" in prompts("push")
    assert "updated to version 2" in prompts("pull --dry-run")
    assert path.read_text() == "text: One\n"
    prompts("pull")
    assert path.read_text() == "text: Two\n"

    path.write_text("text: Mine\n")
    assert "kept, with edits" in prompts("pull")
    stored.save("greeting", "Theirs")
    assert "has version 3, which this file was not made from" in prompts("push", 3)
    assert "changes that the server lacks" in prompts("pull", 3)
    assert "- Theirs\n+ Mine\n" in prompts(f"diff {path}")
    assert "saved as version 4" in prompts("push --force")

    stored.save("greeting", "Five")
    for edited, cause in ("# Ask Ann first\ntext: Mine\n", "comments"), ("text: '", "not YAML"):
        path.write_text(edited)
        assert cause in prompts("pull", 3)
        assert path.read_text() == edited
    prompts("pull --force")
    assert path.read_text() == "text: Five\n"
    assert {one.name for one in Path("prompts").iterdir()} == {"desk", ".drafts"}


def test_a_prompt_is_promoted_rendered_and_rolled_back(prompts, stored):
    stored.save("greeting", "Hi \x1b[2J")
    stored.save("greeting", "Hi {{who}}", note="By name")
    prompts("promote greeting@1")
    assert "Variables added: who" in prompts("diff greeting")
    assert "“who”" in prompts("promote greeting", 2)
    assert "is at version 1" in prompts("promote greeting --from 2", 3)
    assert prompts("promote greeting --yes").endswith("is now at version 2. It was at version 1.\n")
    assert prompts("render greeting@production --var who=a=b") == "Hi a=b\n"
    assert "“who”" in prompts("render greeting", 3)
    assert "production is now at version 1" in prompts("rollback greeting --note Rude")
    assert "Hi \\u001b[2J" in prompts("show greeting@production")
    assert "production: 1" in prompts("")
    history = prompts("history greeting")
    assert "By name" in history and "Rude" in history
    assert "no label “staging”" in prompts("pull greeting --label staging", 3)
    assert "must follow the @" in prompts("delete greeting@ --yes", 2)
    prompts("delete greeting@2 --yes")
    prompts("unlabel greeting production")
    prompts("archive greeting")
    [archived] = json.loads(prompts("list --archived --json"))
    assert (archived["archived"], archived["versions"], archived["labels"]) == (True, 1, [])
