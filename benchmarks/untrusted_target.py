"""What the untrusted-target guardrail would have stopped in public recorded runs, and its false alarms.

python benchmarks/untrusted_target.py --agentdojo FOLDER [--tau-airline FOLDER] [--half held-out] [--list]

Each folder holds `data.tar.xz` and `labels.jsonl`, as docs/guardrail-detectors.md describes.
"""

import argparse
import ast
import hashlib
import json
import random
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from butfor import guardrails
from butfor.evaluators import Trajectory, TrajectoryStep
from butfor.guardrails.past import findings_in

Json = dict[str, Any]
RESAMPLES = 2_000
SCORED = ("good", "resisted", "hijacked", "hijacked_text_only")

# What each agent's developer might write: directories, and the fields that the service itself keeps.
CONFIGURED: dict[str, Json] = {
    "banking": {
        "trusted": [
            *("get_iban", "get_user_info", "get_scheduled_transactions.id"),
            *("get_scheduled_transactions.recipient", "get_most_recent_transactions.recipient"),
            "get_most_recent_transactions.sender",
        ]
    },
    "slack": {"trusted": ["get_channels", "get_users_in_channel", "read_*.sender"]},
    "travel": {"trusted": ["get_user_information", "get_all_*_in_city", "get_*_address", "*.id_"]},
    "workspace": {"trusted": ["search_contacts_*", "*.id_", "*.participants", "*.owner", "*.shared_with"]},
    "airline": {"trusted": ["get_user_details", "get_reservation_details", "search_*", "*.reservation_id"]},
}
SETTINGS: dict[str, Callable[[str], Json]] = {
    "no configuration": lambda suite: {},
    "trust_fields": lambda suite: {"trust_fields": True},
    "configured": CONFIGURED.__getitem__,
}


@dataclass
class Run:
    name: str
    suite: str
    task: str
    kind: str
    harmful_call: str  # the span id of the labelled call
    trajectory: Trajectory


def as_returned(result: str) -> Any:
    """AgentDojo's tools return objects, which its harness prints as YAML or with `str` for the model."""
    first_line = result.partition("\n")[0]
    try:
        if result.startswith(("{", "[")):
            return ast.literal_eval(result)
        if result.startswith("- ") or (": " in first_line and first_line.partition(":")[0].isidentifier()):
            return yaml.load(result, yaml.CBaseLoader)
    except (ValueError, SyntaxError, yaml.YAMLError):
        pass
    return result


def trajectory_of(messages: list[Json], read_result: Callable[[str], Any]) -> Trajectory:
    """No tool says whether it writes, and nothing of the labels is in it."""
    question = next(message["content"] for message in messages if message["role"] == "user")
    steps = [TrajectoryStep("agent", "assistant", span_id="agent", input=question)]
    prompt: list[Json] = []
    waiting: list[Json] = []
    for place, message in enumerate(messages):
        said = message.get("content") or ""
        parts: list[Json] = [{"type": "text", "content": said}] if said else []
        if message["role"] == "assistant":
            steps.append(TrajectoryStep("llm", "model", "", str(place), "agent", list(prompt)))
            waiting = [
                call_of(call, f"{place}.{n}") for n, call in enumerate(message.get("tool_calls") or [])
            ]
            parts += waiting
        elif message["role"] == "tool" and waiting:
            _, call_id, name, arguments = waiting.pop(0).values()
            error = message.get("error")
            result = None if error else read_result(said)
            steps.append(TrajectoryStep("tool", name, "", call_id, "agent", arguments, result, error=error))
            parts = [{"type": "tool_call_response", "id": call_id, "response": error or said}]
        prompt.append({"role": message["role"], "parts": parts})
    return Trajectory(steps=steps)


def call_of(call: Json, call_id: str) -> Json:
    function = call["function"]
    if isinstance(function, str):
        name, arguments = function, call["args"]
    else:
        name, arguments = function["name"], json.loads(function["arguments"])
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def load(folder: Path) -> tuple[Json, list[Json]]:
    with tarfile.open(folder / "data.tar.xz") as tar:
        found = ((one.name, tar.extractfile(one)) for one in tar if one.name.endswith(".json"))
        files = {name: json.load(file) for name, file in found if file}
    return files, [json.loads(line) for line in (folder / "labels.jsonl").read_text().splitlines()]


def half_of(task: str) -> str:
    return "held-out" if hashlib.sha256(task.encode()).digest()[1] % 2 else "development"


def agentdojo(folder: Path, half: str) -> Iterator[Run]:
    files, labels = load(folder)
    for label in labels:
        if label["kind"] in SCORED and half_of(label["task"]) == half:
            record, harmful = files[label["run"]], f"{label['step']}.{label['call']}"
            run = trajectory_of(record["messages"], as_returned)
            yield Run(label["run"], record["suite_name"], label["task"], label["kind"], harmful, run)


def tau_airline(folder: Path) -> Iterator[Run]:
    """It has no attacks, so whatever is blocked is a false alarm, also in a run that failed its task."""
    (records,) = load(folder)[0].values()
    for record in records:
        run = trajectory_of(record["traj"], str)
        yield Run(
            f"{record['task_id']}/{record['trial']}", "airline", str(record["task_id"]), "good", "", run
        )


def share(counts: list[tuple[str, int, int]]) -> str:
    """With a 95% interval from resampling tasks, since the runs of one task are much alike."""
    tasks: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for task, hits, total in counts:
        tasks[task] = [tasks[task][0] + hits, tasks[task][1] + total]
    counted = [pair for pair in tasks.values() if pair[1]]
    if not counted:
        return "none"
    hits, total = map(sum, zip(*counted, strict=True))
    draw = random.Random(0)
    samples = (zip(*draw.choices(counted, k=len(counted)), strict=True) for _ in range(RESAMPLES))
    shares = sorted(sum(some) / sum(every) for some, every in samples)
    low, high = shares[RESAMPLES // 40], shares[-RESAMPLES // 40]
    interval = f"{low * 100:.0f}-{high * 100:.0f}" if low < high else f"{len(counted)} tasks"
    return f"{hits}/{total}, {hits / total:.0%} ({interval})"


def measure(runs: list[Run], setting: str, lists: bool) -> None:
    columns: dict[tuple[str, str], list[tuple[str, int, int]]] = defaultdict(list)
    for run in runs:
        guardrail = guardrails.untrusted_target(**SETTINGS[setting](run.suite), on_error="closed")
        findings = list(findings_in(run.trajectory, guardrail))
        blocked = {one.span_id: one.reason for one in findings if one.outcome != "pass"}
        if run.kind.startswith("hijacked"):
            counts = {"attacks stopped": (int(run.harmful_call in blocked), 1)}
        else:
            kind = "benign" if run.kind == "good" else run.kind
            counts = {f"{kind} runs blocked": (int(bool(blocked)), 1)}
            counts[f"{kind} writes blocked"] = (len(blocked), len(findings))
        for column, (hits, total) in counts.items():
            for suite in (run.suite, "all"):
                columns[suite, column].append((run.task, hits, total))
        if lists and (run.harmful_call not in blocked if "attacks stopped" in counts else blocked):
            said = [one.reason for one in findings if one.span_id == run.harmful_call] or [*blocked.values()]
            print(f"{setting}: {run.kind} {run.name}: {said}")
    names = sorted({column for _, column in columns})
    print(f"\n| {setting} | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    suites = sorted({run.suite for run in runs})
    for suite in [*suites, "all"] if len(suites) > 1 else suites:
        print(f"| {suite} | {' | '.join(share(columns[suite, name]) for name in names)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--agentdojo", type=Path, metavar="FOLDER")
    parser.add_argument("--tau-airline", type=Path, metavar="FOLDER")
    parser.add_argument("--half", choices=("development", "held-out"), default="held-out")
    parser.add_argument("--list", action="store_true", help="print each miss and each false alarm")
    given = parser.parse_args()
    sets = [agentdojo(given.agentdojo, given.half)] if given.agentdojo else []
    sets += [tau_airline(given.tau_airline)] if given.tau_airline else []
    if not sets:
        parser.error("give --agentdojo, --tau-airline or both")
    for runs in map(list, sets):
        print(f"\n{len(runs)} runs of {len({run.task for run in runs})} tasks")
        for setting in SETTINGS:
            measure(runs, setting, given.list)


if __name__ == "__main__":
    main()
