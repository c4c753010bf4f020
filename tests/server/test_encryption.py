import base64
import random
import secrets
import sqlite3
import time
import zlib
from contextlib import closing

import pytest
from support.alerts import alert_about
from support.artifacts import declare_about, release_twice
from support.evaluated import client_of, evaluate_run, set_up_about
from support.projects import ADMIN_KEY, Project, server_admin
from support.refund import Refund
from support.server import RunningServer, refusal_to_start
from support.spans import TestSpan, chat, say

from butfor import Client
from butfor.server.store.cipher import Cipher, DamagedValueError
from butfor.server.store.errors import UnusableFolderError
from butfor.server.store.folder import DataFolder
from butfor.server.store.keyring import Keyring, KeyringFile, OperatorKeys
from butfor.server.store.records import Records
from butfor.server.store.sealed import SealedBytes
from butfor.server.store.tables import metadata
from butfor.server.store.tables.ledger import salts

FIRST, SECOND = "the-first-key-" + "a" * 20, "the-second-key-" + "b" * 20


class Planted:
    """A run with a word in its row, one in a large body, and a picture."""

    def __init__(self, server):
        self.word, self.picture = (
            "w" + secrets.token_hex(12),
            b"\x89PNG\r\n\x1a\n" + secrets.token_bytes(9000),
        )
        self.essay = f"{self.word} {secrets.token_hex(50_000)}"
        picture = "data:image/png;base64," + base64.b64encode(self.picture).decode()
        attributes = {"user.id": self.word, "app.essay": self.essay, "app.picture": picture}
        self.span = TestSpan(self.word, chat([say("user", self.word)]) | attributes)
        server.send(self.span)

    def assert_whole(self, server):
        attributes = server.get(self.span.path)["attributes"]
        media_id = attributes["app.picture"].rpartition(":")[2]
        assert attributes["app.essay"] == self.essay
        assert server.http.get(f"/api/v1/media/{media_id}").content == self.picture
        assert server.search(self.word) == [self.span.trace_id]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sealed_values(data_dir):
    with closing(sqlite3.connect(data_dir / "records.sqlite")) as database:
        return [
            value
            for table in metadata.tables.values()
            for column in table.columns
            if isinstance(column.type, SealedBytes)
            for (value,) in database.execute(f'SELECT "{column.name}" FROM "{table.name}"')
            if value is not None
        ]


def plain_parts(data_dir):
    return list((data_dir / "clickhouse/store").glob("*/*/*_*_*"))


def assert_nothing_is_plain(data_dir, *hidden):
    parts = [data for path, data in contents(data_dir / "clickhouse/encrypted").items() if data]
    blobs = contents(data_dir / "blobs").values()
    assert parts and all(data.startswith(b"ENC") for data in parts)
    assert not plain_parts(data_dir)
    assert blobs and all(value.startswith(b"\x01") for value in [*blobs, *sealed_values(data_dir)])
    assert not [(path, text) for path, data in contents(data_dir).items() for text in hidden if text in data]


def test_a_folder_is_encrypted_when_a_key_comes_and_stays_whole_through_a_rotation(tmp_path):
    with RunningServer(tmp_path) as server:
        before = Planted(server)
        drill = server.http.post("/api/v1/drills", json={"source": "generated"}).raise_for_status().json()
        checkpoint = server.http.get("/api/v1/ledger/checkpoint").raise_for_status().text
        erased = Planted(server)
        erasure = server.http.post("/api/v1/erasures", json={"user_id": erased.word}).json()["id"]
        wait_until(lambda: not server.search(erased.word))  # the parts that it replaced are still there
    data_dir = server.data_dir
    plain_values = [value[1:] for value in sealed_values(data_dir) if len(value) > 30]
    plain_blobs = [data[1:] for data in contents(data_dir / "blobs").values()]
    assert plain_values and plain_parts(data_dir)
    assert any(before.picture in zlib.decompress(blob) for blob in plain_blobs)

    (key_file := tmp_path / "butfor.key").write_text(FIRST + "\r\n", encoding="utf-8-sig")
    with RunningServer(tmp_path, encryption_key_file=key_file) as server:
        assert not plain_parts(data_dir)
        during = Planted(server)
        before.assert_whole(server)
        wait_until(lambda: server.get(f"/erasures/{erasure}")["status"] == "complete")
    assert "encrypted" in server.log.read_text()

    with RunningServer(tmp_path, encryption_key=SECOND, previous_encryption_key=FIRST) as server:
        after = Planted(server)
    assert "does not open" in refusal_to_start(tmp_path, encryption_key=FIRST)
    assert "is encrypted. Give its key" in refusal_to_start(tmp_path)

    with RunningServer(tmp_path, encryption_key=SECOND) as server:
        for planted in before, during, after:
            planted.assert_whole(server)
        assert server.http.post(f"/api/v1/drills/{drill['id']}/start", json={}).json()["symptom"]
        with Client(server.url) as client:
            assert client.ledger.audit(checkpoint)["status"] == "passed"
    words = [planted.word.encode() for planted in (before, during, after)]
    assert_nothing_is_plain(data_dir, FIRST.encode(), SECOND.encode(), *words, *plain_values, *plain_blobs)


def test_an_encrypted_server_passes_no_insert_through_the_disk(tmp_path):
    with RunningServer(tmp_path, encryption_key=FIRST) as server:
        scratch = server.data_dir / "scratch"
        untouched = scratch.stat().st_mtime_ns
        server.send(span := TestSpan("work"))
        server.settle()
        assert scratch.stat().st_mtime_ns == untouched
        planted = Planted(server)
    assert_nothing_is_plain(server.data_dir, planted.word.encode(), span.trace_id.encode())


def test_no_tenant_and_no_name_of_a_person_can_be_read_in_the_folder(tmp_path, judge):
    settings = {"admin_key": ADMIN_KEY, "encryption_key": FIRST, "settle_seconds": 0} | judge.settings
    with RunningServer(tmp_path, **settings) as server:
        project = Project(server)
        admin = project.caller("admin")
        tenant = project.caller("admin", tenant="hidden-tenant", name="hidden-key")
        refund = Refund("hidden-note", **{"user.id": "hidden-user"}).record(tenant)
        drill = tenant.post("/drills", {"source": "generated"})
        tenant.post(f"/drills/{drill['id']}/start", {"participant": "hidden-participant"})
        admin.post("/invitations", {"email": "hidden-email@example.com", "role": "viewer"})
        with client_of(admin) as client:
            evaluate_run(client, refund.trace_id, "hidden-words")
            set_up_about(client, "hidden-setting")
            release_twice(tenant, "desk", "hidden-prompt")
            declare_about(client, "desk", "hidden-note")
        wait_until(lambda: admin.get("/prompt-monitor/hits")["items"])
        rule = {"name": "hidden-rule", "filter": "user != hidden-other"}
        admin.put(
            "/sampling",
            {"enabled": True, "rate": 1, "grace_seconds": 1, "rules": [rule], "include_stored": True},
        )
        backend = {"name": "b", "url": f"{server.url}/hidden-path", "headers": {"key": "hidden-header"}}
        manager = server_admin(server, project.id)
        manager.post("/forwarding", backend | {"filter": "user != hidden-other", "paused": True})
        alert_about(manager, "hidden-watch")
        manager.post("/alert-destinations", {"name": "chat", "kind": "slack", "url": backend["url"]})
        admin.post("/holds", {"trace_id": refund.trace_id, "reason": "hidden-reason"})
        admin.post("/erasures", {"user_id": "hidden-user", "reference": "hidden-reference"})
        incident = wait_until(lambda: admin.get("/incidents")["items"])[0]
        admin.request("PATCH", f"/incidents/{incident['id']}", {"owner": "hidden-owner"}).raise_for_status()
        admin.request("GET", "/ledger/checkpoint").raise_for_status()
    for path, data in contents(server.data_dir).items():
        assert not [word for word in (b"hidden-", refund.action_id.encode()) if word in data], path


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"encryption_key": "hunter2"}, "needs 24 characters"),
        ({"previous_encryption_key": FIRST}, "needs 24 characters"),
        ({"encryption_key_file": "{folder}/data/key"}, "lies in the data folder"),
        ({"encryption_key_file": "{folder}/absent"}, "Cannot read the encryption key"),
        ({"encryption_key_file": "{folder}/empty"}, "needs 24 characters"),
        ({"encryption_key_file": "{folder}/empty", "encryption_key": FIRST}, "not both"),
    ],
)
def test_a_key_that_would_protect_nothing_is_refused(tmp_path, settings, cause):
    (tmp_path / "empty").write_text("\n")
    assert cause in refusal_to_start(tmp_path, **{n: v.format(folder=tmp_path) for n, v in settings.items()})
    assert not (tmp_path / "data").exists()


@pytest.fixture
def folder(tmp_path):
    with closing(DataFolder(tmp_path)) as opened:
        yield opened


def test_what_follows_a_rotation_is_closed_to_the_old_key_and_the_old_keyring(folder):
    old = Keyring(KeyringFile(folder), OperatorKeys(FIRST)).cipher
    new = Keyring(KeyringFile(folder), OperatorKeys(SECOND, previous=FIRST)).cipher
    assert new.open(old.seal(b"earlier")) == b"earlier"
    assert new.engine_keys[:-1] == old.engine_keys
    with pytest.raises(DamagedValueError):
        old.open(new.seal(b"later"))
    assert (
        Keyring(KeyringFile(folder), OperatorKeys(SECOND, previous=FIRST)).cipher.engine_keys
        == new.engine_keys
    )


def test_encrypting_a_folder_goes_on_after_a_crash_and_then_accepts_nothing_plain(folder):
    plain = Cipher().seal(b"old")
    assert Keyring(KeyringFile(folder), OperatorKeys(FIRST)).has_plain_data_left
    resumed = Keyring(KeyringFile(folder), OperatorKeys(FIRST))
    assert (resumed.has_plain_data_left, resumed.cipher.open(plain)) == (True, b"old")
    resumed.encrypt_plain_data()
    with pytest.raises(DamagedValueError):
        Keyring(KeyringFile(folder), OperatorKeys(FIRST)).cipher.open(plain)


def test_a_system_other_than_linux_is_refused_before_anything_is_encrypted(folder, monkeypatch):
    monkeypatch.delattr("os.memfd_create")
    with pytest.raises(UnusableFolderError, match="needs Linux"):
        Keyring(KeyringFile(folder), OperatorKeys(FIRST))
    assert not Keyring(KeyringFile(folder), OperatorKeys()).cipher.is_on


def test_a_lost_or_damaged_keyring_is_never_replaced(folder):
    Keyring(KeyringFile(folder), OperatorKeys(FIRST))
    folder.encrypted_engine.mkdir(parents=True)
    with pytest.raises(UnusableFolderError, match="Neither"):
        Keyring(KeyringFile(folder), OperatorKeys(SECOND, previous="another"))
    folder.keyring.write_text("{")
    with pytest.raises(UnusableFolderError, match="is damaged"):
        Keyring(KeyringFile(folder), OperatorKeys(FIRST))
    folder.keyring.unlink()
    for keys in OperatorKeys(), OperatorKeys(FIRST):
        with pytest.raises(UnusableFolderError, match="is missing"):
            Keyring(KeyringFile(folder), keys)


def test_any_change_to_a_sealed_value_shows():
    cipher = Cipher([secrets.token_bytes(32)], accepts_plain=False)
    sealed = cipher.seal(b"refund 40.00")
    flipped = [sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :] for at in range(len(sealed))]
    for changed in *flipped, *(sealed[:length] for length in range(len(sealed))):
        with pytest.raises(DamagedValueError):
            cipher.open(changed)


def test_no_copy_of_a_plain_value_is_left_in_the_record_store(tmp_path):
    chance, path = random.Random(1), tmp_path / "records.sqlite"
    rows = [
        {"project": "default", "source": chance.choice("ab"), "number": number, "position": number}
        | {"secret": b"in the clear".ljust(chance.randrange(50, 200))}
        for number in range(20_000)
    ]
    with closing(Records(path, Cipher())) as records, records.writing() as connection:
        connection.execute(salts.insert(), rows)
    with closing(Records(path, Cipher([secrets.token_bytes(32)]))) as records:
        records.encrypt_stored()
        assert sum(data.count(b"in the clear") for data in contents(tmp_path).values()) == 0
