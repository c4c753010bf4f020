"""What a restore refuses, before any store is opened."""

import asyncio
import io
import json
import random
import re
import tarfile
import threading
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

import msgspec
import pytest
from typer.testing import CliRunner

from butfor.cli import app
from butfor.client import ButforError
from butfor.client.backups import Backups
from butfor.contract import backups
from butfor.contract.backups import MANIFEST, BadBackupError, Unpacker, packed, whole
from butfor.server.api import backups as routes
from butfor.server.backups.archive import Archive, written
from butfor.server.backups.catching_up import catch_up
from butfor.server.backups.erasure_list import (
    BadListError,
    ListedErasure,
    ListedProject,
    list_in_folder,
    parse_list,
)
from butfor.server.backups.staging import staged
from butfor.server.model.scope import Scope
from butfor.server.store.cipher import Cipher
from butfor.server.store.cursors import Cursors
from butfor.server.store.erasure_notes import add_note, begin_ratchet, read_ratchet
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.folder import RESTORING, DataFolder
from butfor.server.store.journal import Journal
from butfor.server.store.keyring import Keyring, KeyringFile, OperatorKeys
from butfor.server.store.records import Records
from butfor.server.store.snapshots import Snapshot
from butfor.server.store.tables.backups import erasure_notes
from butfor.server.store.tombstones import Tombstone, Tombstones
from butfor.server.store.write_gate import WriteGate

KEY, NO_KEY = OperatorKeys("the-key-of-the-day-" + "k" * 10), OperatorKeys()
FILES = {
    "records.sqlite": random.Random(1).randbytes(2_500_000),
    "clickhouse/metadata/butfor.sql": b"ATTACH",
    f"clickhouse/store/abc/{'u' * 36}/all_1_1_0/{'long' * 30}.bin": b"",
    f"blobs/default/ab/{'ab' * 32}": b"x" * 512,
}


def backup_of(folder, keys):
    with closing(DataFolder(folder)) as opened:
        keyring = Keyring(KeyringFile(opened), keys)
    (folder / "butfor.lock").unlink(missing_ok=True)
    for name, data in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    others = {"subjects": SimpleNamespace(key_id="ours"), "engine": SimpleNamespace(detached_parts=list)}
    return b"".join(
        written(SimpleNamespace(keyring=keyring, **others), Snapshot(folder, datetime.now(UTC), {}), "b1")
    )


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return backup_of(tmp_path_factory.mktemp("plain"), NO_KEY)


@pytest.fixture(scope="module")
def encrypted(tmp_path_factory):
    return backup_of(tmp_path_factory.mktemp("encrypted"), KEY)


def members(backup):
    return [whole(member.name, b"".join(member.pieces)) for member in Unpacker([backup]).members()]


def refusal(backup, tmp_path, keys=NO_KEY):
    with pytest.raises(BadBackupError) as raised, staged(tmp_path / "data") as staging:
        Archive(io.BytesIO(backup)).unpack(keys, staging)
    assert list(tmp_path.iterdir()) == []
    return str(raised.value)


def test_any_tar_reads_a_plain_backup(plain):
    with tarfile.open(fileobj=io.BytesIO(plain)) as archive:
        assert {name: archive.extractfile(name).read() for name in FILES} == FILES


def test_an_encrypted_backup_takes_its_key_or_the_previous_one(encrypted, tmp_path):
    assert "Give its key in BUTFOR_ENCRYPTION_KEY" in refusal(encrypted, tmp_path)
    assert "does not open the backup" in refusal(encrypted, tmp_path, OperatorKeys("another"))
    Archive(io.BytesIO(encrypted)).check(NO_KEY)
    Archive(io.BytesIO(encrypted)).unpack(OperatorKeys("a later key", KEY.current), tmp_path)
    assert {name: (tmp_path / name).read_bytes() for name in FILES} == FILES


@pytest.mark.parametrize("length", [100, 512, 700, 1024, 1536, 2**20, -2049, -2048, -1024, -1])
def test_a_backup_that_is_cut_is_refused(plain, tmp_path, length):
    assert "is cut short" in refusal(plain[:length], tmp_path)


@pytest.mark.parametrize("place", [124, 150, 520, 1020, 1030, 1600, 2**20, -2600, -1530, -1])
def test_a_backup_with_one_changed_byte_is_refused(plain, tmp_path, place):
    damaged = bytearray(plain)
    damaged[place] ^= 1
    assert "is damaged" in refusal(bytes(damaged), tmp_path)


def test_damage_to_an_encrypted_backup_is_not_taken_for_a_wrong_key(encrypted, tmp_path):
    for place in 1600, 2**20:
        damaged = bytearray(encrypted)
        damaged[place] ^= 1
        assert "is damaged" in refusal(bytes(damaged), tmp_path, KEY)


def test_an_encrypted_backup_cannot_be_changed_without_the_key(encrypted, plain, tmp_path):
    manifest, keyring, first, second, third = members(encrypted)
    renamed = whole(MANIFEST, manifest.pieces[0].replace(b'"b1"', b'"b2"'))
    for parts, cause in (
        ([manifest, keyring, first, third, second], "is cut short"),
        ([manifest, keyring, first, third], "is damaged"),
        ([renamed, keyring, first, second, third], "manifest has been changed"),
        ([manifest, keyring, whole(first.name, b"\0" + plain)], "does not decrypt"),
    ):
        assert cause in refusal(b"".join(packed(parts)), tmp_path, KEY)


@pytest.mark.parametrize(
    ("newer", "cause"),
    [
        ({"format": 2, "version": "7.1", "rows": 0}, r"format 2, from a newer Butfor \(7.1\).* to format 1"),
        ({"folder_format": 99}, r"folder has format 99, from a newer Butfor\..* up to format \d"),
        ({"records_revision": "9999"}, r"revision 9999, from a newer Butfor\..* up to revision \d{4}"),
        ({"records_revision": "0"}, "revision '0', which Butfor .* does not know"),
        ({"engine_version": "99.1.0"}, "chdb-core 99.1.0"),
        ({"engine_version": "?"}, "manifest cannot be read"),
    ],
)
def test_a_newer_backup_is_refused(plain, tmp_path, newer, cause):
    manifest, *rest = members(plain)
    changed = whole(MANIFEST, json.dumps(json.loads(manifest.pieces[0]) | newer).encode())
    assert re.search(cause, refusal(b"".join(packed([changed, *rest])), tmp_path))


@pytest.mark.parametrize(
    "name",
    [
        *(
            "../outside",
            "/outside",
            "blobs/../../outside",
            "blobs/a/../..",
            "clickhouse/store/a/b/../../../../x",
        ),
        *("clickhouse/config.xml", "trial", "records.sqlite-wal", "records.sqlite", "records.sqlite\n"),
    ],
)
def test_only_the_files_of_a_data_folder_are_unpacked(plain, tmp_path, name):
    assert "is not one that Butfor made" in refusal(
        b"".join(packed([*members(plain), whole(name, b"x")])), tmp_path
    )


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_a_link_is_not_unpacked(plain, tmp_path, kind):
    link = tarfile.TarInfo("keyring.json")
    link.type, link.linkname = kind, "../outside"
    *others, last = members(plain)
    smuggling = last._replace(pieces=[*last.pieces, bytes(-last.size % 512), link.tobuf()])
    assert "not a plain file" in refusal(b"".join(packed([*others, smuggling])), tmp_path)


def test_a_backup_that_lacks_a_store_and_a_file_of_another_kind_are_refused(plain, tmp_path):
    lacking = [member for member in members(plain) if member.name != "records.sqlite"]
    assert "lacks records.sqlite" in refusal(b"".join(packed(lacking)), tmp_path)
    for other in b"", b"\x1f\x8b" + plain:
        assert "not a Butfor backup" in refusal(other, tmp_path)


def test_a_restore_takes_only_an_empty_folder_or_one_that_it_left_unfinished(plain, tmp_path):
    (tmp_path / "backup.tar").write_bytes(plain)
    refused = CliRunner().invoke(app, ["restore", str(tmp_path / "backup.tar"), "--data-dir", str(tmp_path)])
    assert (refused.exit_code, "is not empty: it holds backup.tar" in refused.stderr) == (3, True)
    assert [path.name for path in tmp_path.iterdir()] == ["backup.tar"]

    for left in RESTORING, "blobs", "lost+found":
        (tmp_path / "data" / left).mkdir(parents=True)
    with pytest.raises(UnusableFolderError, match="has not ended"):
        DataFolder(tmp_path / "data")
    with staged(tmp_path / "data") as staging:
        (staging / "butfor.json").touch()
    assert {path.name for path in (tmp_path / "data").iterdir()} - {"butfor.lock"} == {
        "butfor.json",
        "lost+found",
    }


def test_a_download_that_ends_early_leaves_the_earlier_file(plain, tmp_path):
    (path := tmp_path / "backup.tar").write_bytes(b"last night's")
    connection = SimpleNamespace(url="the server", pieces=lambda *_: [plain[: backups.PIECE_BYTES]])
    with pytest.raises(ButforError, match="is cut short"):
        Backups(connection).take(path)
    assert {one.name: one.read_bytes() for one in tmp_path.iterdir()} == {"backup.tar": b"last night's"}


def test_a_folder_that_is_missing_is_not_taken_for_a_file(tmp_path):
    refused = CliRunner().invoke(app, ["backup", f"{tmp_path}/backups/"])
    assert (refused.exit_code, "There is no folder" in refused.stderr) == (3, True)


def save_list(path, installation, *erasure_ids):
    projects = {"default": {"erasures": [{"id": one} for one in erasure_ids]}}
    listed = {"installation": installation, "projects": projects}
    response = SimpleNamespace(content=json.dumps(listed).encode())
    return Backups(SimpleNamespace(request=lambda *_: response, json=lambda _: listed)).save_erasures(path)


def test_a_list_of_erasures_replaces_nothing_that_holds_more(plain, tmp_path):
    (path := tmp_path / "erasures.json").write_text("{cut")
    assert (save_list(path, "ours", "a"), save_list(path, "ours", "a", "b")) == (1, 2)
    for kept, listed, cause in (
        (path.read_bytes(), ("ours", "a", "c"), "has erasures that this server lacks"),
        (path.read_bytes(), ("an empty server's",), "another installation"),
        (plain, ("ours",), "is a backup"),
    ):
        path.write_bytes(kept)
        with pytest.raises(ButforError, match=cause):
            save_list(path, *listed)
        assert [one.read_bytes() for one in tmp_path.iterdir()] == [kept]


def test_a_reader_that_stalls_is_cut_off_and_the_snapshot_goes(monkeypatch):
    monkeypatch.setattr(routes, "STALL_SECONDS", 0.01)
    is_dropped, sent = threading.Event(), []

    def pieces():
        try:
            yield from (b"first", b"second", b"third")
        finally:
            is_dropped.set()

    async def send(message):
        if message.get("body") == b"second":
            await asyncio.Future()
        sent.append((message.get("body"), message.get("more_body")))

    made = pieces()
    asyncio.run(routes._BackupReply(made, SimpleNamespace(waiting=nullcontext))({}, asyncio.Future, send))
    assert is_dropped.wait(60)
    assert sent == [(None, None), (b"first", True)]


@pytest.fixture
def records(tmp_path):
    with closing(Records(tmp_path / "records.sqlite", Cipher())) as opened:
        opened.installation_key("subjects")
        yield opened


def test_only_a_record_store_from_before_an_erasure_can_read_its_note(records):
    begin_ratchet(records)
    ratchets = []
    with records.writing() as connection:
        for name in "ann", "bob":
            ratchets.append(read_ratchet(connection))
            add_note(connection, Scope("default", "admin"), name, name.encode())
        ratchets.append(read_ratchet(connection))
    notes = records.rows(Scope("default", "admin"), erasure_notes)
    opened = [[ratchet.at(row.step).open(row.note) for row in notes] for ratchet in ratchets]
    assert opened == [[b"ann", b"bob"], [None, b"bob"], [None, None]]


def test_a_list_of_erasures_may_be_saved_in_any_way_but_not_changed(records, tmp_path):
    saved = msgspec.json.encode(listed := list_in_folder(tmp_path))
    tidied = json.dumps(json.loads(saved), indent=2, sort_keys=True).replace("\n", "\r\n")
    assert [parse_list(tidied.encode(encoding)) for encoding in ("utf-8-sig", "utf-16")] == [listed] * 2
    for text, cause in (
        (saved[:-9], "not a whole list"),
        (b"[]", "not a whole list"),
        (saved.replace(b'"closed_accounts":{}', b'"closed_accounts":{"a":1}'), "is damaged"),
        (b'{"format": 2}', "has format 2, from a newer Butfor.* up to format 1"),
    ):
        with pytest.raises(BadListError, match=cause):
            parse_list(text)
    with pytest.raises(BadListError, match="cannot be read from"):
        list_in_folder(tmp_path / "elsewhere")


def test_a_second_erasure_of_a_person_keeps_out_their_runs_up_to_its_own_time(records, tmp_path):
    begin_ratchet(records)
    Journal(records)
    project, listed, stones = Scope("default", "admin"), list_in_folder(tmp_path), Tombstones(records, None)
    with records.writing() as connection:
        stones.add(connection, project, ["person:ann"], Tombstone("first", 10))
    listed.projects["default"] = ListedProject(
        [ListedErasure("second", ["ann"], "", 20, "admin", None, None, ["person:ann"])]
    )
    catch_up(SimpleNamespace(records=records, subjects=None), listed)
    assert stones.among(project, ["person:ann"]) == {"person:ann": Tombstone("second", 20)}


def test_a_copy_of_the_records_lacks_what_was_written_after_its_moment(records, tmp_path):
    cursors, project = Cursors(records), Scope("default", "admin")
    cursors.set(project, "runs.indexed", 1)
    with records.as_they_are_now() as copy:
        cursors.set(project, "runs.indexed", 2)
        copy(tmp_path / "copy.sqlite")
    with closing(Records(tmp_path / "copy.sqlite", Cipher())) as copied:
        assert Cursors(copied).get(project, "runs.indexed") == 1


def test_a_snapshot_waits_for_a_write_and_holds_back_the_next():
    gate, order = WriteGate(), []

    def enter(context, name):
        with context:
            order.append(name)

    with gate.passing():
        (snapshot := threading.Thread(target=enter, args=(gate.shut(), "snapshot"))).start()
        snapshot.join(0.05)
        order.append("first write")
    snapshot.join()
    with gate.shut():
        (writer := threading.Thread(target=enter, args=(gate.passing(), "second write"))).start()
        writer.join(0.05)
        order.append("second snapshot")
    writer.join()
    assert order == ["first write", "snapshot", "second snapshot", "second write"]
