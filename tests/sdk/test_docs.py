"""The pages' examples are run, and their tables are held against the code."""

import os
import queue
import re
import shutil
import subprocess
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

import butfor
from butfor.contract import attributes
from butfor.contract.digests import digest_of
from butfor.sdk.actions.declaration import ActionOptions
from butfor.sdk.steps import StepFields

DOCS = Path(__file__).parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_sdk_pages_examples_run_in_order(butfor_spans):
    refunds, saved = [], []
    names = {
        "payments": SimpleNamespace(
            refund=lambda *sent, idempotency_key: refunds.append(sent) or {"id": "r"}
        ),
        "approvals": SimpleNamespace(save=saved.append, load=saved.pop),
        "queue": queue.SimpleQueue(),
        "response": SimpleNamespace(headers={"x-request-id": "req-1"}),
    }
    for example in examples("sdk.md", "python"):
        exec(example, names)
    assert refunds == [("A-1042", 1250), ("A-1042", 48_000)]
    butfor_spans.clear()
    names["test_a_large_refund_waits"](butfor_spans)


def test_every_public_name_option_and_field_is_on_the_sdk_page():
    words = set(re.findall(r"\w+", " ".join(re.findall("`+[^`]+`+", (DOCS / "sdk.md").read_text()))))
    kinds, fields = [butfor.Step], set(StepFields.__annotations__)
    for name in butfor.__all__:
        getattr(butfor, name)
    for kind in kinds:
        kinds += kind.__subclasses__()
        fields |= kind.writers.keys()
    names = {*butfor.__all__, *ActionOptions.__annotations__, *butfor.init.__annotations__, *fields}
    assert names - words == {"Client"}


def test_every_attribute_is_in_the_contract():
    page = (DOCS / "contract.md").read_text()
    names = [value for name, value in vars(attributes).items() if name.isupper() and isinstance(value, str)]
    assert [name for name in names if f"`{name}" not in page] == []


@pytest.mark.skipif(not shutil.which("node") and not os.environ.get("CI"), reason="needs Node")
def test_the_javascript_example_is_a_whole_action(server, tmp_path):
    [source] = examples("contract.md", "js")
    (tmp_path / "refund.mjs").write_text(source)
    order = f"Ü-{uuid.uuid4().hex[:8]}"
    command = ["node", tmp_path / "refund.mjs", order]
    page = subprocess.check_output(
        command, env=os.environ | {"BUTFOR_URL": server.url}, text=True, timeout=60
    )
    [trace_id] = server.search(order)
    assert page.strip() == f"{server.url}/runs/{trace_id}/explanation"

    [action] = server.get(f"/traces/{trace_id}/explanation")["actions"]
    request = {"order": order, "cents": 1250}
    assert (action["arguments"], action["final_state"]) == (request, "unverified")
    assert [(a["receipt"], a["digest"]) for a in action["attempts"]] == [("re_81", digest_of(request))]
    report = {"action_id": action["id"], "source": "ledger", "records": [request]}
    server.http.post("/api/v1/observations", json=report).raise_for_status()
    explanation = server.get(f"/traces/{trace_id}/explanation")
    assert (explanation["actions"][0]["final_state"], explanation["root_cause"]) == ("confirmed", None)
