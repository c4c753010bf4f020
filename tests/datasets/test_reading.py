import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from butfor.datasets import Case, CaseFileError, read_cases, reading, save_case
from butfor.datasets.reading import parse_cases
from butfor.evaluators import Trajectory, TrajectoryStep
from butfor.server.evaluation.datasets.exports import as_csv, as_json_lines

CASES = [Case("a", "Où est-il, svp?", "007", metadata={"topic": "late"}), Case("b", {"order": 17})]
CSV = 'id,input,expected,topic\na,"Où est-il, svp?",007,late\nb,"{""order"": 17}",,\n'
SEMICOLONS = 'id;input;expected;topic\na;Où est-il, svp?;007;late\nb;{"order": 17};;\n'
MARKDOWN = "|id|input|expected|topic|\n|--:|---|:-:|---|\n|a|Où est-il, svp?|007|late|\n|b|{'order': 17}|||"
LANGFUSE = (
    'id,input,expectedOutput,topic\n"""a""","""Où est-il, svp?""","""007""","""late"""\n'
    '"""b""","{""order"":17}","""""",""""""\n'
)
OBJECTS = [
    {"id": "a", "input": "Où est-il, svp?", "expected": "007", "topic": "late"},
    {"id": "b", "input": {"order": 17}},
]
LINES = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in OBJECTS)

SAVED = {
    "clean": CSV.encode(),
    "with a byte order mark": CSV.encode("utf-8-sig"),
    "as Excel's Unicode text": SEMICOLONS.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"),
    "with semicolons": f"sep=;\n{SEMICOLONS};;;\n".encode(),
    "with a title": f'Questions, "second" draft\nExported by,Ada\n,,,\n{CSV}'.encode(),
    "with other names": CSV.replace("id,input,expected", " Case ID , QUESTION,Ground-Truth").encode(),
    "with empty rows": CSV.replace("\n", ",\r\r   \r").encode(),
    "twice in one file": (CSV + CSV).encode(),
    "with decomposed accents": CSV.replace("ù", "u\u0300").encode(),
    "in a code fence": f"```csv\n{CSV}```\n".encode(),
    "as a Markdown table": MARKDOWN.encode(),
    "by Langfuse, with every cell as JSON": LANGFUSE.encode(),
    "by pandas, column by column": json.dumps(
        {name: {"0": value, "1": OBJECTS[1].get(name)} for name, value in OBJECTS[0].items()}
    ).encode(),
    "by Phoenix's API": json.dumps({"data": {"dataset_id": "d", "examples": OBJECTS}}).encode(),
    "for OpenAI's evals": "\n".join(json.dumps({"item": one}) for one in OBJECTS).encode(),
    "as lines": LINES.encode(),
    "as lines from PowerShell": LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "as lines with a comment": f"// cases\n{LINES}".encode("utf-8-sig"),
    "as an array": json.dumps(OBJECTS, indent=2).encode(),
    "as an array in an object": json.dumps({"name": "set", "examples": OBJECTS}).encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_gives_the_same_cases_however_it_was_saved(how):
    assert parse_cases(SAVED[how]) == CASES


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CSV.encode("cp1252"), "Line 2: this is not UTF-8 text.*--encoding cp1252"),
        (b"input,expected\nHi,Hello\n\nOne, two,three\n", "Line 4: this row has 3 cells"),
        (b'input,expected\n"a\nb",c\n"Hi,Hello\nmore,rows\n', "Line 4: a quotation .* is never closed"),
        (b"input,expected\nHi,Hello\n,Orphan\n", "Line 3: the input, in the column “input”, is empty"),
        (b"id,input\n1,Hi\n1,Ho\n", "Line 3: the id “1” is also that of another case, on line 2"),
        (b"input,input\nHi,Ho\n", "Line 1: two columns are called “input”"),
        (b"input,Expected,expected\nHi,Ho,Hey\n", "“Expected” and “expected” are the same name"),
        (b"question,note\nWhat?,x\ninput,output\nWhy?,y\n", "Line 1: this row or line 3 may be the header"),
        (b"Frage,Antwort\nWas?,Das\ntext,answer\nWo?,Da\n", "Line 1: this row or line 3 may be the header"),
        (b"input,expected;;\nHi,Hello;;\n", "Line 1: the file has two separators"),
        (b"Frage,input_tokens,output_tokens\nWo?,3,4\n", "No column has a name"),
        (b'{"question": ["Hi", "Ho"], "answer": ["a", "b"]}', "each field is a list of 2, like a column"),
        (b"My cases\nFrage;Antwort\nWo?;Hier\n", "No column has a name .* There are: “Frage”, “Antwort”"),
        (b"input,criteria\nHi,Be polite\n", "Line 2: criteria must be evaluators in JSON"),
        (b'{"input": 1}\n{"input": 2\n{"input": 3}\n', "Line 2: this is not valid JSON .*noticed on line 3"),
        (b'{"input": 1}\n\n{"output": 2}\n', "Line 3: no field has a name such as input"),
        (b'[\n{"input": 1},\n"Hi"\n]', "Line 3: a case must be a JSON object"),
        (b'[\n{"input": 1},\n', "Line 1: the array that opens here is never closed"),
        (b'{"input": 1, "criteria": [{"type": "os:system"}]}', "Line 1: criterion 1 is not valid"),
        (b'{"input": 1, "recording": {"steps": [1]}}', "Line 1: the recording is not one that Butfor wrote"),
        (
            b'{"input": 1, "recording": {"steps": [{"kind": "tool", "name": []}]}}',
            "Line 1: the recording is not",
        ),
        (b'{"input": ' + b"[" * 5000, "Line 1: .*nests deeper than 100 levels"),
        (b"PK\x03\x04\xff", "This is a workbook"),
        (b"input,expected\n", "holds no cases"),
        (b"", "holds no cases"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_an_error_names_the_line_and_the_cause(data, message):
    with pytest.raises(CaseFileError, match=message):
        parse_cases(data)


def test_columns_can_be_mapped_and_an_encoding_named():
    data = "Frage;Sprache;Antwort;Output;Intern\nGrüße;de;Hallo;Hi;x\n".encode("cp1252")
    columns = {"frage": "input", "Sprache": "input", "Antwort": "expected", "Intern": "ignore"}
    [case] = parse_cases(data, columns, "cp1252")
    assert case == Case(case.id, {"Frage": "Grüße", "Sprache": "de"}, "Hallo", metadata={"Output": "Hi"})
    with pytest.raises(CaseFileError, match="No column is called “Antwrt”"):
        parse_cases(data, {"Frage": "input", "Antwrt": "expected"}, "cp1252")
    with pytest.raises(CaseFileError, match="There is no text encoding"):
        parse_cases(data, columns, "\0")
    [case] = parse_cases(b"Input,input\nHi,Ho\n", {"input": "input"})
    assert (case.input, case.metadata) == ("Ho", {"Input": "Hi"})


@pytest.mark.parametrize(
    ("text", "input", "expected"),
    [
        ("question\nOne, two; three\n", "One, two; three", None),
        (
            "inputs.city,inputs.day,outputs.answer\nOslo,Monday,Rain\n",
            {"city": "Oslo", "day": "Monday"},
            "Rain",
        ),
        (
            '{"instruction": "Add", "input": "1 2", "output": "3"}',
            {"instruction": "Add", "input": "1 2"},
            "3",
        ),
        ("question,output_tokens,expected_tools\nHi,4,search\n", "Hi", None),
        ("example_id,input_question,output_answer,output_tokens\nRGF0,Hi,Hello,4\n", "Hi", "Hello"),
        (
            '{"messages": [{"role": "Human", "content": "Hi"}, {"role": "AI", "content": "Hello"}]}',
            [{"role": "Human", "content": "Hi"}],
            "Hello",
        ),
        (
            '{"messages": [{"role": "user", "content": "Hi"}, {"role": "ai", "content": "Go", "weight": 0}]}',
            [{"role": "user", "content": "Hi"}],
            None,
        ),
        ('{"prompt": "Hi", "output": "Ho", "expected_output": "Hello"}', "Hi", "Hello"),
        (
            '{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}',
            [{"role": "user", "content": "Hi"}],
            "Hello",
        ),
        (
            '{"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]}',
            [{"role": "user", "content": "Hi"}],
            "Hello",
        ),
    ],
)
def test_the_shapes_that_other_tools_write(text, input, expected):
    [case] = parse_cases(text.encode())
    assert (case.input, case.expected) == (input, expected)


def test_a_case_without_an_id_is_known_by_its_input():
    first = [case.id for case in parse_cases(b"input,expected\nHi,a\nHo,b\nHi,c\n")]
    later = [case.id for case in parse_cases(b'{"input": "Ho"}\n{"input": "Hi", "expected": "z"}')]
    assert first == [later[1], later[0], f"{later[1]}-2"]


texts = st.text(st.sampled_from("=+-@＝'\";,|\t\r\n {}[]a1\\`#\u0301\u2028\x00\x85\ufeff")) | st.text()
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(-1e9, 1e9) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(["a", "-1", "=A1", "[1]", "'x", '"a"', "{'a': 1}"]),
    values,
    values,
    st.dictionaries(texts, values, max_size=1),
)
def test_an_export_is_read_back_as_the_same_cases(id, input, expected, metadata):
    recording = Trajectory(steps=[TrajectoryStep("tool", "find", input=expected, output=input)])
    case = Case(id, input, expected, [{"type": "no_error"}], recording, metadata, "ab" * 16)
    for export in (as_csv, as_json_lines):
        [read] = parse_cases(b"".join(export([[case]])))
        assert read.to_line() == case.to_line()


def test_no_exported_cell_starts_a_formula():
    exported = b"".join(as_csv([[Case("a", "=1+1", -5), Case("b", "x;@SUM(A1)", "Plain text")]]))
    assert exported.decode().splitlines()[1:] == [
        '"a","\'""=1+1""","\'-5","","","","","input expected"',
        '"b","""x\\u003b@SUM(A1)""","Plain text","","","","","input"',
    ]


def test_saving_a_case_replaces_its_namesake_and_leaves_a_broken_file_alone(tmp_path):
    path = tmp_path / "tests" / "cases.jsonl"
    for case in (Case("a", "one"), Case("b", "two"), Case("a", "three")):
        save_case(path, case)
    assert read_cases(path) == [Case("a", "three"), Case("b", "two")]
    path.write_text("{broken")
    with pytest.raises(CaseFileError, match=r"cases\.jsonl: Line 1"):
        save_case(path, Case("c", "four"))
    assert path.read_text() == "{broken"


@pytest.mark.parametrize(
    "text", ['{"butfor_case": N, "id": "a", "input": "Hi"}', "id,input,butfor_case\na,Hi,N"]
)
def test_a_case_may_state_its_format_and_a_newer_one_is_refused(text):
    assert parse_cases(text.replace("N", "1").encode()) == [Case("a", "Hi")]
    with pytest.raises(CaseFileError, match=r"Line \d: this case has format 2, from a newer Butfor"):
        parse_cases(text.replace("N", "2").encode())
    with pytest.raises(CaseFileError, match="the number of the case's format"):
        parse_cases(text.replace("N", "0").encode())


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [
        ("input\n", "a\n", ""),
        ("input\r", "a\r", ""),
        ("", '{"input": "a"}\n', ""),
        ("[", '{"input": "a"},', "]"),
    ],
)
def test_too_many_cases_are_refused_before_any_is_made(start, row, end, monkeypatch):
    monkeypatch.setattr(reading, "MAX_CASES", 3)
    assert len(reading.parse_cases((start + row * 3 + end).encode())) == 3
    with pytest.raises(CaseFileError, match="at most 3 cases"):
        reading.CaseFile((start + row * 4 + end).encode())
