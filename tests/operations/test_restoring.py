import base64
import json
import secrets
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from privacy.test_nothing_remains import KEY, Planted
from support.backups import command, restore
from support.desk import Run
from support.evaluated import client_of
from support.people import Member, Visitor, hashing_quickly
from support.projects import ADMIN_KEY, Caller, Project, server_admin
from support.remains import remains
from support.removal import completed, spans_of, until
from support.server import RunningServer
from support.spans import TestSpan
from support.tables import rows_of

from butfor.client import ButforError

pytestmark = pytest.mark.embedded

SETTINGS = {"admin_key": ADMIN_KEY, "settle_seconds": 0}


@contextmanager
def under_load(sender):
    """Gives the runs that have been acknowledged. Each has evidence and a file."""
    acknowledged, stop = [], threading.Event()

    def send():
        while not stop.is_set():
            run = Run(secrets.token_hex(40_000)).propose(to="Ann").decide().execute()
            sender.send(*run.spans)
            acknowledged.append(run)

    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send) for _ in range(2)]
        try:
            until(lambda: len(acknowledged), lambda count: count >= 6)
            yield acknowledged
        finally:
            stop.set()
    for one in senders:
        one.result()


@contextmanager
def unread_backup(server):
    """One that is larger than the sockets' buffers then stays in progress."""
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", server.port))
        headers = f"Host: localhost\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: 0"
        connection.sendall(f"POST /api/v1/backups HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 200"
        yield


def linked_twice(data_dir):
    return [path for path in (data_dir / "blobs").rglob("*") if path.is_file() and path.stat().st_nlink > 1]


class Dispute:
    """In a project of its own, holds and access change after the backup, and a user is erased."""

    def __init__(self, server):
        self.user, project = f"u{secrets.token_hex(8)}", Project(server)
        self.runs = [Run(context={"user.id": self.user}).call("look", {}) for _ in range(3)]
        released, held, unnamed = self.runs
        self.admin = project.caller("admin")
        self.stays, self.leaves = Member(project, "viewer"), Member(project, "viewer")
        self.admin.send(*released.spans, *held.spans, *unnamed.spans[1:])
        self.hold = self.admin.post("/holds", {"trace_id": released.trace_id, "reason": "Ended later"})

    def go_on(self):
        admin, (_, held, unnamed) = self.admin, self.runs
        admin.send(unnamed.root)
        admin.request("DELETE", f"/holds/{self.hold['id']}").raise_for_status()
        admin.post("/holds", {"trace_id": held.trace_id, "reason": "Placed later"})
        disabled = server_admin(admin.server).request(
            "PATCH", f"/people/{self.leaves.id}", {"disabled": True}
        )
        disabled.raise_for_status()
        return admin.post("/erasures", {"user_id": self.user})


class Disaster:
    """An encrypted server is backed up under load, erases a person, and is lost."""

    def __init__(self, folder, judge):
        self.folder, self.backup, self.erasures = folder, folder / "backup.tar", folder / "erasures.json"
        with hashing_quickly(
            RunningServer(folder, encryption_key=KEY, **SETTINGS, **judge.settings)
        ) as server:
            self.server, admin = server, server_admin(server)
            self.person = Planted(admin)
            self.person.use(admin)
            self.drill = admin.post("/drills", {"category": "downstream_ambiguity"})["id"]
            self.busy, self.dispute = Project(server, "Busy shop"), Dispute(server)
            self.sender = self.busy.caller("ingest")
            film = "data:video/mp4;base64," + base64.b64encode(secrets.token_bytes(9 * 2**20)).decode()
            self.sender.send(TestSpan("film", {"app.film": film}))
            with under_load(self.sender) as acknowledged:
                self.runs_before = list(acknowledged)
                self.saved = json.loads(command(server, "backup", self.backup, "--json").stdout)
                self.runs = acknowledged
            self.status = admin.get("/status")
            self.log = server_admin(server, self.busy.id).get("/access-log", action="send_backup")["items"]
            admin.request("DELETE", f"/projects/{self.busy.id}/keys/{self.sender.key_id}").raise_for_status()
            self._erase_during_a_backup(admin)
            with client_of(admin) as client:
                self.later_checkpoint, self.listed = client.ledger.checkpoint(), client.backups.all()
            assert (
                "a list of 2 erasures" in command(server, "backup", self.erasures, "--erasures-only").stdout
            )

    def _erase_during_a_backup(self, admin):
        server, person = self.server, self.person
        with unread_backup(server):
            disputed = self.dispute.go_on()
            self.second = command(server, "backup", self.folder / "second.tar")
            erasure = admin.post("/erasures", {"user_id": person.user, "identifiers": [person.address]})
            self.waiting = until(
                lambda: admin.get(f"/erasures/{erasure['id']}"), lambda now: now["obstacle"], 0.3
            )
            server.kill()
        self.links_after_the_kill = linked_twice(server.data_dir)
        server.start()
        self.erasure, _ = completed(admin, erasure), completed(self.dispute.admin, disputed)


@pytest.fixture(scope="module")
def disaster(tmp_path_factory, judge):
    return Disaster(tmp_path_factory.mktemp("disaster"), judge)


def test_a_backup_shows_in_the_status_and_in_each_projects_journal(disaster):
    assert disaster.saved["bytes"] == disaster.backup.stat().st_size
    assert disaster.backup.stat().st_mode & 0o777 == 0o600
    assert disaster.status["last_backup_at"][:19] == disaster.saved["taken_at"][:19]
    assert [(entry["type"], entry["target"]) for entry in disaster.log] == [("export", disaster.saved["id"])]
    assert [one["id"] for one in disaster.listed] == [disaster.saved["id"]]


def test_an_encrypted_folder_gives_a_backup_with_no_plain_text(disaster):
    held = disaster.backup.read_bytes() + disaster.erasures.read_bytes()
    words = [*disaster.person.markers, "Busy shop", "SQLite", "CREATE TABLE", "127.0.0.1", "blobs/"]
    assert [word for word in words if word.encode() in held] == []


def test_a_backup_in_progress_holds_up_an_erasure_and_another_backup(disaster):
    assert (disaster.waiting["status"], disaster.waiting["step"]) == ("running", "purging")
    assert disaster.waiting["obstacle"].startswith("A backup is being sent")
    assert (disaster.second.exit_code, "Another backup is being taken" in disaster.second.stderr) == (3, True)
    assert list(disaster.folder.glob("second*")) == []


def test_a_backup_that_was_killed_keeps_no_file_alive(disaster):
    data_dir = disaster.server.data_dir
    assert disaster.links_after_the_kill
    assert (linked_twice(data_dir), [*data_dir.rglob("shadow"), *data_dir.rglob("snapshot")]) == ([], [])


@pytest.fixture(scope="module")
def restored(disaster):
    folder = disaster.folder / "restored"
    said = restore(disaster.backup, folder, "--erasures", disaster.erasures, "--trial", key=KEY)
    left = remains(folder / "data", disaster.person.markers, KEY)
    with hashing_quickly(RunningServer(folder, encryption_key=KEY, **SETTINGS)) as server:
        server.said, server.left_before_it_started = said, left
        yield server


def test_a_backup_taken_under_load_is_whole_and_passes_the_audit(disaster, restored):
    admin, busy = server_admin(restored), server_admin(restored, disaster.busy.id)
    for project in admin.get("/projects")["items"]:
        audited = command(restored, "audit", "--project", project["id"])
        assert audited.exit_code == 0, audited.stdout
    listed = {run["trace_id"]: run["spans"] for run in busy.get("/runs", limit=200)["items"]}
    assert {listed.get(run.trace_id) for run in disaster.runs_before} == {4}
    assert busy.get("/stats") == {"spans": sum(listed.values()), "traces": len(listed)}
    for run in (run for run in disaster.runs if run.trace_id in listed):
        assert len(str(busy.get(run.root.path)["attributes"])) > 80_000
    admin.post(f"/drills/{disaster.drill}/start", {})
    within = admin.http.get("/api/v1/runs", headers={"Butfor-Drill": disaster.drill})
    assert len(within.json()["items"]) > 16


def test_whoever_was_erased_since_is_in_no_file_and_stays_out(disaster, restored):
    admin, person = server_admin(restored), disaster.person
    assert restored.left_before_it_started == {}
    assert "is back" not in restored.said
    (again,) = admin.get("/erasures")["items"]
    same = "id", "status", "requested_at", "removed", "masked", "cases"
    assert [again[name] for name in same] == [disaster.erasure[name] for name in same]
    assert admin.search(person.kept) == [person.other.trace_id]
    stored = admin.get("/stats")
    admin.send(*person.spans)
    assert admin.get("/stats") == stored


def test_holds_keys_and_accounts_follow_the_list_and_sign_ins_end(disaster, restored):
    dispute = disaster.dispute
    assert "2 erasures, 2 holds placed or released, 1 key revoked, 1 account disabled" in restored.said
    admin = Caller(restored, dispute.admin.key)
    assert [spans_of(admin, run.trace_id) for run in dispute.runs] == [[], ["payout", "look"], []]
    assert Caller(restored, disaster.sender.key).request("GET", "/me").status_code == 401
    cookies = "; ".join(f"{name}={value}" for name, value in dispute.stays.http.cookies.items())
    assert cookies
    assert not Visitor(restored, Cookie=cookies).is_signed_in
    signed_in = [Visitor(restored).sign_in(one.email).is_success for one in (dispute.stays, dispute.leaves)]
    assert signed_in == [True, False]


def test_a_restored_server_does_not_hide_that_it_is_one(disaster, restored):
    admin = server_admin(restored)
    (entry,) = admin.get("/access-log", action="restore_backup")["items"]
    assert (entry["target"], entry["outcome"]) == (disaster.saved["id"], "done")
    assert admin.get("/status")["is_trial"]
    with client_of(admin) as client:
        forked = client.ledger.audit(disaster.later_checkpoint)
    assert [found["kind"] for found in forked["discrepancies"]] == ["rolled_back"]


def test_the_commands_refuse_a_projects_admin_a_folder_in_use_and_anothers_erasures(
    disaster, restored, guarded_server
):
    with client_of(Caller(restored, disaster.dispute.admin.key)) as client:
        for call in client.backups.take, client.backups.save_erasures:
            with pytest.raises(ButforError, match="Only who manages the server"):
                call(disaster.folder / "refused")
    in_use = command(restored, "restore", disaster.backup, "--data-dir", restored.data_dir)
    assert (in_use.exit_code, "is in use by a Butfor server" in in_use.stderr) == (3, True)
    checking = "restore", disaster.backup, "--check", "--erasures"
    for source in restored.url, disaster.server.data_dir:
        assert "The backup is whole. With its key" in command(restored, *checking, source).stdout
    assert "another installation" in command(restored, *checking, guarded_server.data_dir).stderr


def test_every_table_of_both_stores_comes_back_equal(disaster):
    folder, backup = disaster.folder / "equal", disaster.folder / "equal.tar"
    before = rows_of(disaster.server.data_dir, KEY, backup)
    said = restore(backup, folder, key=KEY)
    after = rows_of(folder / "data", KEY)
    assert "No erasures were given: everyone who was erased after the backup is back" in said
    assert after.keys() == before.keys()
    assert all(
        before[name] for name in ("engine of_the_future", "sql of_the_future", "engine spans", "blobs")
    )
    # The restore is in the journal, and so in the ledger.
    growing = {"sql journal", "sql ledger_leaves", "sql ledger_nodes", "sql ledger_salts"}
    assert [name for name in growing if not before[name] <= after[name]] == []
    differing = {name for name in before if before[name] != after[name]}
    assert differing - growing - {"sql ledger_pending"} == {"sql ledger_heads", "sql browser_sessions"}
