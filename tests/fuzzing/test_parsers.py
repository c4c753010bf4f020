"""The fuzzer's properties on a fixed set of inputs, and each fault that it or a close reading has found."""

import io
import json
import unicodedata
import zipfile
from random import Random

import pytest
from fuzzing.file_targets import KeptBundle, run_import
from fuzzing.mutation import dumped
from fuzzing.targets import TARGETS
from support.parts import opened_stores

from butfor.contract import normal_forms
from butfor.datasets.errors import CaseFileError
from butfor.datasets.reading import parse_cases
from butfor.proofs import bundle
from butfor.proofs.errors import ProofError
from butfor.server.investigation.filter_language import parse_filter
from butfor.server.model.filter import where
from butfor.server.store.words import words_beyond_ascii

INPUTS = {"otlp": 300, "filters": 80, "histories": 100, "imports": 400, "datasets": 600, "bundles": 400}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with opened_stores(tmp_path_factory.mktemp("fuzzing")) as opened:
        yield opened


@pytest.mark.parametrize("name", TARGETS)
def test_a_changed_input_is_read_rightly_or_refused_in_words(name, stores, tmp_path):
    target = TARGETS[name](stores, tmp_path)
    outcomes = {target.check(data) for data in target.mutants(INPUTS[name])}
    target.finish()
    assert outcomes == {True, False}


def test_the_longest_lists_of_values_are_not_too_much_for_the_engine(stores, tmp_path):
    filters = TARGETS["filters"](stores, tmp_path)
    for field, value in ("score.a", 1), ("feedback.rating", 1), ("part.a", 1):
        assert filters.check(f"{field} in ({f'{value},' * 1980}0)".encode())


def test_half_a_character_in_a_filter_is_what_it_is_in_a_span():
    assert parse_filter('name = "a\ud83d"') == where("name", "=", "a\ufffd")


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFD", "NFKD"])
def test_a_long_text_is_normalized_as_if_whole(form):
    clusters = ["e\u0301\u0316", "\u1100\u1161\u11a8", "ｶﾞ", "\u0b47\u0b3e", "退", "ﬁ", "\u0f40\u0f73"]
    text = "".join(Random(0).choices(clusters, k=20_000))
    assert normal_forms.normalized(form, text) == unicodedata.normalize(form, text)


def test_a_long_run_of_marks_is_never_sorted_whole(monkeypatch):
    lengths = []

    def normalize(form, text):
        lengths.append(len(text))
        return unicodedata.normalize(form, text)

    monkeypatch.setattr(normal_forms, "normalize", normalize)
    marked = "a" + "\u0301\u0316" * 5000
    assert words_beyond_ascii(marked.encode()) == "a"
    assert len(parse_cases(f"input\n{marked}\n".encode())[0].input) == len(marked) - 1
    assert max(lengths) == 1024


def tool_calls(tmp_path, calls, results):
    messages = [{"role": "assistant", "parts": [{"type": "tool_call", **call} for call in calls]}]
    messages += [{"role": "user", "parts": [{"type": "tool_call_response", **one} for one in results]}]
    report, server = run_import(tmp_path / "f", dumped(messages))
    assert report.refusals == []
    return [(span.name, span.attributes.get("gen_ai.tool.call.id")) for span in server.records[2:]]


@pytest.mark.parametrize("odd", [[], [1], {"a": 1}])
def test_an_id_or_a_name_that_is_no_text_is_passed_over(tmp_path, odd):
    both = [{"id": odd, "name": odd}]
    assert tool_calls(tmp_path, [], both) == [("execute_tool unknown", None)]
    assert tool_calls(tmp_path, both, [{"name": "find"}]) == [("execute_tool find", None)]


def test_results_find_their_calls_by_id_then_by_name_then_in_order(tmp_path):
    calls = [{"id": id, "name": name} for id, name in ("1a", "2b", "3b", "4c")]
    found = tool_calls(tmp_path, calls, [{"id": "2"}, {"name": "b"}, {"id": "9"}, {}, {}])
    assert [id for _, id in found] == ["2", "3", "9", "1", "4"]


def test_an_item_that_wraps_something_with_no_role_is_refused(tmp_path):
    report, _ = run_import(tmp_path / "f", b'[{"type": "function_call", "message": {"type": "other"}}]')
    assert [refusal.reason for refusal in report.refusals] == ['Message 1 has no "role".']


def test_a_long_name_of_a_model_is_not_repeated_whole(tmp_path):
    _, server = run_import(tmp_path / "f", dumped({"model": "m" * 9000, "messages": [{"role": "assistant"}]}))
    assert server.records[1].attributes["gen_ai.request.model"] == "m" * 256


def test_a_cell_that_python_cannot_work_out_stays_text():
    cell = f"{{'a': {'9' * 400}+1j}}"
    assert parse_cases(f"input\n{cell}\n".encode())[0].input == cell


def test_a_repeated_column_is_named_among_very_many():
    with pytest.raises(CaseFileError, match="two columns are called “c1999”"):
        parse_cases(",".join(f"c{number}" for number in [*range(2000), 1999]).encode())


def test_the_holder_of_the_key_cannot_add_to_what_is_sealed():
    kept = KeptBundle()
    record = kept.evidence[name := "evidence/003-execute.json"]
    index = json.loads(record)["proof"]["index"]
    between = record.replace(b'"index": %d' % index, b'"index": %d.5' % index)
    for more, problems in [
        ({}, []),
        ({"evidence/006-execute.json": record}, [f"evidence/006-execute.json: It is a copy of {name}."]),
        ({"files/receipt.png": b"forged"}, ["files/receipt.png: No record seals it."]),
        ({name: between}, [f"{name}: Its leaf is not in the log."]),
    ]:
        assert kept.verify_signed_anew(kept.evidence | more).problems == problems


def test_a_zip_with_a_wrong_offset_or_a_compression_without_bounds_is_refused(tmp_path):
    whole = bundle.zipped({bundle.MANIFEST: b"text"})
    (path := tmp_path / "case.zip").write_bytes(whole[:-6] + (1000).to_bytes(4, "little") + whole[-2:])
    with pytest.raises(ProofError, match="not a whole zip file"):
        bundle.read(path)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr(bundle.MANIFEST, b"text")
    path.write_bytes(buffer.getvalue())
    with pytest.raises(ProofError, match="Unpack the zip, and verify its folder"):
        bundle.read(path)
