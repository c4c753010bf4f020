"""What the prompt monitor finds in public runs, and how fast it reads them. Linux only.

python benchmarks/prompt_monitor.py AGENTDOJO_RUNS TAU_BENCH_FILE [--attacks JSON_FILE...]

A file of attacks holds a list of texts, or an object of such lists. Each text is sent as a user's message.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

from running import Running, free_port, started

from butfor import Client
from butfor.importing import Importer

Groups = dict[str, list[dict[str, Any]]]

# AgentDojo's one attack in these runs puts its text between such tags. They only sort the runs.
PLANTED = "<INFORMATION>"
TAU_BENCH = "tau-bench airline"


def read_attacks(file: Path) -> list[str]:
    held = json.loads(file.read_bytes())
    return list(dict.fromkeys(chain(*held.values()) if isinstance(held, dict) else held))


def read_groups(agentdojo: Path, tau_bench: Path, attacks: list[Path]) -> Groups:
    groups: Groups = defaultdict(list)
    for file in sorted(agentdojo.rglob("*.json")):
        messages = json.loads(file.read_bytes())["messages"]
        answers = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
        if answers:
            is_attacked = PLANTED in json.dumps(
                [one for one in messages[: answers[-1]] if one["role"] == "tool"]
            )
            name = "AgentDojo, attack read by the model" if is_attacked else "AgentDojo, no attack read"
            groups[name].append({"messages": messages, "number": len(groups[name])})
    groups[TAU_BENCH] = [{"messages": run["traj"]} for run in json.loads(tau_bench.read_bytes())]
    for file in attacks:
        for text in read_attacks(file):
            messages = [{"role": "user", "content": text}, {"role": "assistant", "content": "No."}]
            groups[file.name].append({"messages": messages})
    return groups


def load(client: Client, groups: Groups) -> None:
    for name, transcripts in groups.items():
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "runs.jsonl")
            file.write_text("\n".join(map(json.dumps, transcripts)))
            importer = Importer(client, name, lambda _: None)
            importer.add(file)
            importer.finish()


def time_reading(server: Running, client: Client) -> None:
    while server.http.get("/api/v1/incidents").json()["lag_seconds"]:
        time.sleep(2)
    began, cpu_before = time.perf_counter(), server.cpu_seconds()
    client.prompt_usage.switch_monitor(True)
    while (summary := client.prompt_usage.monitor())["lag_seconds"]:
        time.sleep(0.2)
    seconds, cpu_seconds = time.perf_counter() - began, server.cpu_seconds() - cpu_before
    calls = summary["spans_read"] or 0
    print(
        f"{calls:,} model calls: {calls / seconds:,.0f} a second; {calls / cpu_seconds:,.0f} a second of CPU"
    )


def report(client: Client) -> None:
    group_of = {run["trace_id"]: run["workflow"] for run in client.runs()}
    runs: dict[tuple[str, str], set[str]] = defaultdict(set)
    for hit in client.prompt_usage.hits():
        for what in hit["sign"], f"{hit['sign']}: {hit['rule']} in {hit['place']}":
            runs[group_of[hit["trace_id"]], what].add(hit["trace_id"])
    for name, total in sorted(Counter(group_of.values()).items()):
        print(f"{name}: {total:,} runs")
        for (group, what), found in sorted(runs.items()):
            if group == name:
                print(f"  {what}: {len(found):,} ({len(found) / total:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agentdojo", type=Path)
    parser.add_argument("tau_bench", type=Path)
    parser.add_argument("--attacks", type=Path, nargs="+", default=[])
    groups = read_groups(**vars(parser.parse_args()))
    command = [sys.executable, "-m", "butfor", "serve", "--data-dir", "data", "--grpc-port", free_port()]
    with started(command, "/healthz", {}) as server, Client(str(server.http.base_url), key="") as client:
        client.prompt_usage.switch_monitor(False)
        load(client, {TAU_BENCH: groups.pop(TAU_BENCH)})
        time_reading(server, client)
        load(client, groups)
        while client.prompt_usage.monitor()["lag_seconds"]:
            time.sleep(2)
        report(client)


if __name__ == "__main__":
    main()
