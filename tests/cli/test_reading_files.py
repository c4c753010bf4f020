import pytest
import typer

from butfor import evaluators
from butfor.cli.evaluator_files import given_specs
from butfor.files import read_json, read_toml

SPECS = [{"type": "no_error", "name": "sound"}, {"type": "allowed_tools", "tools": ["café"]}]
AS_TOML = """[[evaluators]]
type = "no_error"
name = "sound"
[[evaluators]]
type = "allowed_tools"
tools = ["café"]
"""
AS_LINES = '{"type": "no_error", "name": "sound"}\n{"type": "allowed_tools", "tools": ["café"]}\n'


@pytest.mark.parametrize(
    ("read", "text", "said"),
    [
        (read_toml, '```toml\na = "hidden"\n```', "line 1.*Remove the Markdown fence"),
        (read_toml, 'a = 1\nb =\u00a0"hidden"', "line 2.*no-break space"),
        (read_toml, "a = “hidden”", "line 1.*curly quotation marks"),
        (read_toml, 'a = "hidden\u00a0"\nb = ?', r"Invalid value \(at line 2, column 5\)\.$"),
        (read_json, '{"a": ["hidden",\n]}', "[Cc]omma before"),
        (read_json, '// hidden\n{"a": 1}', "line 1.*Remove the comment"),
        (read_json, " \n", "^It is empty.$"),
        (read_json, "[" * 100_000, "^It nests too deeply.$"),
    ],
    ids=range(8),
)
def test_a_slip_is_named_and_not_quoted(tmp_path, read, text, said):
    (file := tmp_path / "file").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=said) as raised:
        read(file)
    assert "hidden" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("specs.TOML", AS_TOML.replace("\n", "\r").encode("utf-8-sig")),
        ("specs.jsonl", AS_LINES.encode("utf-16")),
        ("specs.json", ('{"evaluators": [' + AS_LINES.replace("\n", ",", 1) + "]}").encode()),
    ],
    ids=["toml", "lines", "json"],
)
def test_the_file_that_saves_evaluators_also_runs_them(tmp_path, name, data):
    (file := tmp_path / name).write_bytes(data)
    assert given_specs(None, file) == SPECS
    assert evaluators.load_specs(file) == [evaluators.validate(spec) for spec in SPECS]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (AS_LINES * 125, "more than 200 specs"),
        ('{"evaluators": [{"type": "no_error"}], "guardrails": [{"type": "secrets"}]}', "It has both"),
    ],
    ids=["too many", "both kinds"],
)
def test_no_part_of_a_file_of_specs_is_passed_over(text, said, capsys):
    with pytest.raises(typer.Exit):
        given_specs(text, None)
    assert said in capsys.readouterr().err
