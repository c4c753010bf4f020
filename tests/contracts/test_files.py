import pytest
from support.refund_run import refund_run

from butfor.contract_tests import ContractError, describe, read_contract
from butfor.contract_tests.files import written

TEXT = """\
butfor_contract: 1
steps:
  - name: invoke_agent support
    kind: agent
    fields: [input, output, user]
    steps:
      - name: execute_tool lookup_order
        kind: tool
        tool: lookup_order
        fields: [arguments, result]
      - name: chat *
        kind: llm
        fields: [model, input_tokens, output_tokens, input_messages, output_messages]
        once: [tool_calls, tool_results, reply]
"""


def read(folder, content):
    (file := folder / "contract.yaml").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return read_contract(file)


def test_the_file_of_a_run():
    assert written(describe(refund_run(("lookup_order",)))).endswith(f"\n{TEXT}")


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace(": 1", ': "1"'),
        f"---\n# Ours\n\n{TEXT}\n\n",
        TEXT.replace("kind: llm", "Kind: LLM").replace("result]", "Result]"),
    ],
)
def test_it_is_read_as_people_save_it(tmp_path, saved):
    assert written(read(tmp_path, saved)).endswith(TEXT)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (TEXT.replace(": 1", ": 2") + "novel: true", "It has format 2, from a newer Butfor"),
        ("", "lacks the line `butfor_contract: 1`"),
        ("butfor_contract: 1\nsteps: []", "any run would pass"),
        (TEXT.replace("result]", "reslut]"), "lookup_order”: “reslut” is no field. Did you mean “result”"),
        (TEXT.replace("once:", "onse:"), "“onse” is no part of a step. Did you mean “once”"),
        (TEXT.replace("kind: llm", "kind: model"), "“model” is no kind"),
        (TEXT.replace("        kind: llm\n", ""), "Step 2 of the step “invoke_agent support” must have"),
        (TEXT.replace("[arguments, result]", "result"), "`fields` must be a list"),
        (TEXT + "        optional: maybe", "`optional` must be true or false"),
        (TEXT + "      - {name: chat *, kind: llm}", "has “chat \\*” twice"),
        (TEXT.replace("chat *", "* chat"), "Line 11: .* quotation marks"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        ("#" * 2**21, "over 1 MiB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and "\n" not in value else "",
)
def test_a_mistake_is_named(tmp_path, saved, message):
    with pytest.raises(ContractError, match=message):
        read(tmp_path, saved)
