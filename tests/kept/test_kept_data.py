"""What each release stored still opens, whole. Only `write.py` adds to `tests/data/kept`."""

import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
from kept.answers import KEPT, ask, differences
from ledger.commands import butfor
from support.backups import restore
from support.desk import Run
from support.evaluated import client_of
from support.people import Visitor
from support.projects import ADMIN_KEY, Caller, server_admin
from support.server import RunningServer

from butfor.server.store.formats import FORMAT, REVISION

pytestmark = pytest.mark.embedded

RELEASES = sorted(path.stem for path in KEPT.glob("*.json"))


class Release:
    def __init__(self, name, folder):
        self.folder, self.facts = folder, json.loads((KEPT / f"{name}.json").read_bytes())
        with tarfile.open(KEPT / f"{name}.tar.xz") as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
            archive.extractall(folder)


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """Its restore mostly waits for the engine to delete files, so it runs beside the first tests."""
    release = Release(request.param, folder := tmp_path_factory.mktemp("kept"))
    with ThreadPoolExecutor() as pool:
        given = folder / "backup.tar", folder / "restored", "--erasures", folder / "erasures.json"
        release.restoring = pool.submit(restore, *given)
        yield release


def assert_it_answers_as_it_did(admin, facts, apart_from=()):
    kept = facts["answers"]
    found = ask(admin, kept.keys() - set(apart_from))
    assert [said for path in found for said in differences(kept[path], found[path], path)] == []
    assert admin.request("GET", f"/traces/{facts['sampled_out']}").status_code == 410


def assert_content_is_found_and_read(admin, facts):
    assert [admin.search(words) for words in ("A-1042", "zloty")] == [[facts["refund"]]] * 2
    assert [f"/traces/{found}" for found in admin.search("samovar")] == [
        facts["last_turn"].split("/spans")[0]
    ]
    assert "Turn kettle: tell me of the kettle." in json.dumps(admin.get(facts["last_turn"])["messages"])
    attributes = admin.get(facts["files"])["attributes"]
    assert attributes["app.invoice"] == "One kettle, naïve café ☕. " * 3000 + "Paid in zloty."
    photo = admin.request("GET", f"/media/{facts['photo']}")
    assert photo.content == b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 20


def assert_the_failure_is_explained(admin, facts):
    (action,) = admin.get(f"/traces/{facts['refund']}/explanation")["actions"]
    assert (action["final_state"], action["decisions"][0]["approver"]) == ("duplicated", "maria")
    incident = admin.get(f"/incidents/{facts['incident']}")
    assert (incident["owner"], incident["state"]) == ("Payments team", "open")


def assert_keys_and_passwords_open_what_they_did(server, facts):
    stranger, revoked = (Caller(server, facts["keys"][name]) for name in ("stranger", "revoked"))
    statuses = [one.request("GET", f"/traces/{facts['refund']}").status_code for one in (stranger, revoked)]
    assert statuses == [404, 401]
    assert Visitor(server).sign_in(facts["email"], facts["password"]).status_code == 204


def assert_it_takes_new_spans_but_not_the_erased(admin, facts):
    sender, before = Caller(admin.server, facts["keys"]["sender"]), admin.get("/stats")["spans"]
    sender.http.post("/v1/traces", json=json.loads(facts["erased_request"])).raise_for_status()
    sender.send(*(new := Run("Where is B-2001?").pay(order="B-2001")).spans)
    assert admin.get("/stats")["spans"] == before + len(new.spans)
    assert [admin.search(words) for words in ("B-2001", "Quedlinburg")] == [[new.trace_id], []]


def assert_the_audit_passes(admin, facts):
    with client_of(admin) as client:
        audit = client.ledger.audit(facts["checkpoint"])
    assert (audit["status"], audit["discrepancies"]) == ("passed", [])
    assert (audit["erasure"]["removed"], audit["sampling"]["removed"]) == (3, 1)


def assert_whole(folder, facts, apart_from=(), **settings):
    with RunningServer(folder, admin_key=ADMIN_KEY, **settings) as server:
        admin = server_admin(server, facts["project"])
        assert_it_answers_as_it_did(admin, facts, apart_from)
        assert_content_is_found_and_read(admin, facts)
        assert_the_failure_is_explained(admin, facts)
        assert_keys_and_passwords_open_what_they_did(server, facts)
        assert_it_takes_new_spans_but_not_the_erased(admin, facts)
        assert_the_audit_passes(admin, facts)
        assert admin.get("/status")["store_error"] is None


def test_a_data_folder_opens_whole(release):
    assert_whole(release.folder / "plain", release.facts)
    tables = {path.stem: path.read_text() for path in release.folder.glob("plain/**/*.sql")}
    columns = (line.split("\t") for line in (KEPT.parent / "engine_columns.tsv").read_text().splitlines())
    assert [(table, name) for table, name, _ in columns if f"`{name}` " not in tables[table]] == []


def test_an_encrypted_data_folder_opens_whole(release):
    assert_whole(release.folder / "encrypted", release.facts, encryption_key=release.facts["encryption_key"])


def test_a_backup_is_restored_whole_and_the_later_erasure_is_repeated(release):
    assert "1 erasure" in release.restoring.result()
    assert_whole(release.folder / "restored", release.facts, apart_from=["/erasures"])


def test_a_bundle_verifies(release):
    given = release.folder / "bundle.zip", "--key", release.folder / "ledger.key", "--json"
    result = json.loads(butfor("verify", *given).stdout)
    assert (result["is_whole"], result["trace_ids"]) == (True, [release.facts["refund"]])
    names = [record["name"] for record in result["records"] if record["timestamped_at"]]
    assert names == ["memory", "propose", "authorize", "execute", "execute", "books", "bad", "bad"]


def test_this_version_and_its_formats_have_kept_data():
    """If not, run `python tests/kept/write.py`. A new format needs a new version."""
    kept = json.loads((KEPT / f"{version('butfor')}.json").read_bytes())
    assert (kept["format"], kept["revision"]) == (FORMAT, REVISION)
