"""Times a dataset of 100,000 cases: `PYTHONPATH=tests python -m datasets.time_large_dataset`."""

import io
import tempfile
import time
from functools import partial
from pathlib import Path

from support.server import RunningServer

from butfor import Client

CASES = 100_000


def timed(what, work):
    started = time.perf_counter()
    work()
    print(f"{what:<24}{time.perf_counter() - started:8.3f} s")


def main():
    question = "I opened order A-{0} and the kitchen scale is in two pieces. Could you refund it, please?"
    row = f'"{question}",Sorry about that. I have refunded order A-{{0}} to your card.,refunds\n'
    table = ("question,answer,topic\n" + "".join(map(row.format, range(CASES)))).encode()
    print(f"{CASES:,} cases, {len(table) / 1e6:.0f} MB of CSV")
    with (
        tempfile.TemporaryDirectory() as folder,
        RunningServer(Path(folder)) as server,
        Client(server.url) as client,
    ):
        datasets = client.datasets
        timed("Import", partial(datasets.import_file, "large", table))
        timed("Import it again", partial(datasets.import_file, "large", table))
        last = partial(server.get, "/datasets/large/cases", cursor=CASES - 50)
        timed("Edit one case", partial(datasets.edit, "large", last()["items"][0]["id"], expected="No."))
        timed("The last page", partial(last, version=1))
        timed("Search", partial(server.get, "/datasets/large/cases", q="A-99999 "))
        timed("Read every case", lambda: list(datasets.cases("large@1")))
        for format in ("jsonl", "csv"):
            timed(f"Export as {format}", partial(datasets.export, "large", io.BytesIO(), format=format))
        print(f"{(server.data_dir / 'records.sqlite').stat().st_size / 1e6:.0f} MB stored")
        print(
            *(
                line
                for line in Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
                if "HWM" in line
            )
        )


if __name__ == "__main__":
    main()
