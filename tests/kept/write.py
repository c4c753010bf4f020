"""Keeps what this version stores, for every later one to open: `python tests/kept/write.py`."""

import argparse
import json
import re
import shutil
import socket
import sqlite3
import sys
import tarfile
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from kept.answers import KEPT, ask
from kept.filling import Shop
from ledger.test_bundles import Authority
from support.evaluated import client_of
from support.judge import ScriptedJudge
from support.people import PASSWORD
from support.projects import ADMIN_KEY
from support.server import RunningServer

from butfor.server.store.formats import FORMAT, REVISION
from butfor.server.store.schema import MERGED_PARTS_KEPT_SECONDS

ENCRYPTION_KEY = "the-key-of-the-kept-data-folder"


@contextmanager
def running(folder, **settings):
    with RunningServer(folder, admin_key=ADMIN_KEY, settle_seconds=0, **settings) as server:
        yield server
        time.sleep(MERGED_PARTS_KEPT_SECONDS + 2)
        server.process.terminate()
        assert server.process.wait(60) == 0, server.log.read_text()
    server.log.unlink()
    shutil.rmtree(server.data_dir / "scratch")  # which each start empties


@contextmanager
def timestamp_authority():
    with tempfile.TemporaryDirectory() as folder, Authority(Path(folder)) as authority:
        threading.Thread(target=authority.serve_forever, daemon=True).start()
        yield authority
        authority.shutdown()


def write(top):
    """The backup is from before the erasure, so that a restore has to repeat it."""
    (top / "plain").mkdir()
    with (
        ScriptedJudge() as judge,
        timestamp_authority() as authority,
        running(top / "plain", timestamp_url=authority.url, **judge.settings) as server,
    ):
        shop = Shop(server)
        with client_of(shop.admin) as client:
            checkpoint = client.ledger.checkpoint()  # a later one would show a restore as a rollback
            client.backups.take(top / "backup.tar")
            shop.erase()
            client.backups.save_erasures(top / "erasures.json")
            with (top / "bundle.zip").open("wb") as file:
                client.ledger.bundle(shop.refund.trace_id, file)
            (top / "ledger.key").write_text(client.ledger.key())
        answers = ask(shop.admin, shop.questions())
    empty = [path for path, said in answers.items() if said.get("items") == []]
    assert not empty, f"These hold nothing: {empty}"
    shutil.copytree(top / "plain", top / "encrypted", symlinks=True)
    with running(top / "encrypted", encryption_key=ENCRYPTION_KEY):
        pass
    secrets = {"encryption_key": ENCRYPTION_KEY, "email": shop.member.email, "password": PASSWORD}
    return (
        {"format": FORMAT, "revision": REVISION}
        | shop.facts()
        | secrets
        | {"checkpoint": checkpoint, "answers": answers}
    )


def empty_tables(records):
    with closing(sqlite3.connect(records)) as connection:
        names = [
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        return sorted(name for name in names if not connection.execute(f"SELECT 1 FROM {name}").fetchone())


def require_nothing_of_this_machine(top):
    places = map(re.escape, (str(top), str(Path(__file__).parents[2])))
    named = re.compile("|".join([*places, rf"{re.escape(socket.gethostname())}:\d"]).encode())
    for path in top.rglob("*"):
        held = bytes(path.readlink()) if path.is_symlink() else path.read_bytes() if path.is_file() else b""
        assert not named.search(held), f"{path} names this machine"


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname, member.mtime = 0, 0, "", "", int(member.mtime)
    return member


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replace", action="store_true", help="for a version that is not yet released")
    archive, facts = (KEPT / f"{version('butfor')}.{ending}" for ending in ("tar.xz", "json"))
    if not parser.parse_args().replace and archive.exists():
        parser.error(f"{archive.name} exists. What a release has stored is never written again.")
    with tempfile.TemporaryDirectory() as name:
        written = write(top := Path(name))
        print("Tables without a row:", ", ".join(empty_tables(top / "plain/data/records.sqlite")))
        require_nothing_of_this_machine(top)
        with tarfile.open(archive, "w:xz", preset=9) as packed:
            for path in sorted(top.iterdir()):
                packed.add(path, path.name, filter=anonymous)
    facts.write_text(json.dumps(written, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {archive.name}, of {archive.stat().st_size:,} bytes, and {facts.name}.")


if __name__ == "__main__":
    main()
