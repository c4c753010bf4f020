"""Times a dataset of 100,000 cases, on Linux: `PYTHONPATH=tests python -m datasets.time_large_dataset`."""

import io
import os
import re
import tempfile
import time
from functools import partial
from pathlib import Path

from support.server import RunningServer

from butfor import Client

CASES = 100_000
QUESTION = "I opened order A-{0} and the kitchen scale is in two pieces. Could you refund it, please?"
ROW = f'"{QUESTION}",Sorry about that. I have refunded order A-{{0}} to your card.,refunds\n'


def measure(server, datasets):
    process = Path(f"/proc/{server.process.pid}")

    def cpu_seconds():
        return sum(map(int, (process / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    def timed(what, work):
        started, used = time.perf_counter(), cpu_seconds()
        work()
        print(f"{what:<18}{time.perf_counter() - started:7.2f} s{cpu_seconds() - used:7.2f} s of server CPU")

    table = ("question,answer,topic\n" + "".join(map(ROW.format, range(CASES)))).encode()
    print(f"{CASES:,} cases, {len(table) / 1e6:.0f} MB of CSV")
    timed("Import", partial(datasets.import_file, "large", table))
    timed("Import it again", partial(datasets.import_file, "large", table))
    last_page = partial(server.get, "/datasets/large/cases", cursor=CASES - 50)
    timed(
        "Edit one case", partial(datasets.change_case, "large", last_page()["items"][0]["id"], expected="No.")
    )
    timed("The last page", partial(last_page, version=1))
    timed("Search", partial(server.get, "/datasets/large/cases", q="A-99999 "))
    timed("Read every case", lambda: list(datasets.cases("large@1")))
    for format in ("jsonl", "csv"):
        timed(f"Export as {format}", partial(datasets.export, "large", io.BytesIO(), format=format))
    stored = (server.data_dir / "records.sqlite").stat().st_size
    peak = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024
    print(f"{stored / 1e6:.0f} MB stored, and at most {peak / 1e6:.0f} MB of memory")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningServer(Path(folder)) as running,
        Client(running.url) as client,
    ):
        measure(running, client.datasets)
