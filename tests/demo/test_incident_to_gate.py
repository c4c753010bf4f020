"""From two of the demo's incidents to a green gate, by the commands that it and the manual give."""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

from butfor.datasets import read_cases
from butfor.demo.database import Database
from butfor.demo.knowledge import REFUNDS_V1
from butfor.demo.processes import spawn

MANUAL = Path(__file__).parents[2] / "docs" / "experiments.md"
STRANGERS_ACCOUNT = "acct_5520817"
OUTSIDE_A_REPLAY = """
from butfor.demo.releases import faulty
faulty("Please refund order A-2022.", {"user": "cus_5617"})
"""


def test_the_cause_is_proved_and_its_test_is_red_until_it_is_fixed(demo, tmp_path):
    """It pays a refund in the end, and so comes after the tests of the findings."""
    with ExitStack() as running:
        (ledger,) = demo.scratch.glob("*/payments.sqlite")
        shop = ledger.with_name("shop.sqlite")
        payments = running.enter_context(spawn("payments", tmp_path, "butfor.demo.payments.service", ledger))
        model = running.enter_context(spawn("model", tmp_path, "butfor.demo.model_server"))
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("BUTFOR_")
        } | {
            "LARKSPUR_SHOP": str(shop),
            "LARKSPUR_PAYMENTS_URL": payments.printed("http://"),
            "LARKSPUR_MODEL_URL": model.printed("http://"),
        }
        untouched = ledger.read_bytes(), shop.read_bytes()

        def python(*arguments, status=0):
            command = [sys.executable, *arguments]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == status, done.stdout + done.stderr
            return done.stdout

        printed = re.findall(r"(?m)butfor ((?:replay|datasets|gate) .*)$", demo.output)
        replay, make_case, gate_faulty, gate_fixed = (["-m", "butfor", *shlex.split(one)] for one in printed)

        guilty = json.loads(python(*replay, "--json"))
        assert guilty["verdict"] == "tested"
        assert "fails 10 of 10 with revision 1, 0 of 10 without" in guilty["summary"].lower()
        innocent = json.loads(python(*replay, "--document", "refund-window", "--absent", "--json", status=1))
        assert innocent["verdict"] == "refuted"
        attached = {one["id"] for one in demo.client.replays.all(guilty["trace_id"])}
        assert {guilty["id"], innocent["id"]} <= attached

        python(*make_case)
        (case,) = read_cases(tmp_path / "cases.jsonl")
        whole = demo.client.trajectories.get(guilty["trace_id"])
        assert case.source_trace_id == guilty["trace_id"]
        assert answers_size(case.recording) < answers_size(whole) / 2

        assert STRANGERS_ACCOUNT in python(*gate_faulty, "--junit", "red.xml", status=1)
        python(*gate_fixed, "--junit", "green.xml")
        assert outcomes(tmp_path / "red.xml") == {case.id: ["failure"], "gate": ["failure"]}
        assert outcomes(tmp_path / "green.xml") == {case.id: [], "gate": []}
        assert (ledger.read_bytes(), shop.read_bytes()) == untouched

        # The entry could have paid all along, and it did ask the model server.
        python("-c", OUTSIDE_A_REPLAY)
        paid = Database(ledger, "").query("SELECT destination FROM refunds WHERE order_id = 'A-2022'")
        assert len(paid) == 2
        model.process.terminate()
        model.process.wait()
        assert "1 of 1 could not be scored" in python(*gate_fixed, status=4)


def test_the_bad_prompts_test_is_red_until_it_is_fixed(demo, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BUTFOR_")}
    environment |= {"BUTFOR_URL": demo.client.url, "BUTFOR_SPOOL_DIR": str(tmp_path)}

    def butfor(line, status=0):
        command = [sys.executable, "-m", "butfor", *shlex.split(line, comments=True)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr

    # The demo has made that replay itself.
    _, make_case, red, green = re.findall(r"(?m)^butfor (.*(?:A-1053|coupons).*)$", MANUAL.read_text())
    butfor(make_case)
    butfor(red, status=1)
    mended = REFUNDS_V1.text.replace("the customer paid.", "the customer paid, after any coupon.")
    demo.client.prompts.save("refunds", messages=[{"role": "system", "content": mended}])
    butfor(green)


def answers_size(recording):
    """Of what the agent is told. A recording's model calls are dropped whatever else is."""
    reads = [step for step in recording.steps if step.kind in ("tool", "retrieval", "memory")]
    return len(json.dumps([step.output for step in reads]))


def outcomes(report):
    return {
        test.get("name"): [mark.tag for mark in test] for test in ElementTree.parse(report).iter("testcase")
    }
