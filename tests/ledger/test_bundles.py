import io
import json
import shutil
import subprocess
import threading
import time
import zipfile
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ledger.commands import audit, butfor
from support.projects import ADMIN_KEY, Project
from support.refund import Refund
from support.server import RunningServer
from support.spans import TestSpan, agent

from butfor.proofs import bundle
from butfor.proofs.notes import PublicKey, Signer
from butfor.proofs.verification import members, verify

AUTHORITY_SETTINGS = """
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


class Authority(HTTPServer):
    """`openssl ts` on loopback."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Stamping)
        self.folder, self.fault, self.url = folder, None, f"http://127.0.0.1:{self.server_port}/"
        (folder / "tsa.cnf").write_text(AUTHORITY_SETTINGS)
        new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        for name in ("root", "stranger"):
            self.openssl(f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem")
        self.openssl(
            f"{new} -subj /CN=signer -keyout signer.key -out signer.pem -CA root.pem -CAkey root.key "
            "-addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=critical,CA:FALSE"
        )

    def openssl(self, command):
        return subprocess.run(
            ["openssl", *command.split()], cwd=self.folder, capture_output=True, check=True
        ).stdout


class Stamping(BaseHTTPRequestHandler):
    def do_POST(self):
        authority = self.server
        (authority.folder / "query").write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
        if authority.fault != "repeats":
            authority.openssl("ts -reply -config tsa.cnf -queryfile query -out reply")
        self.send_response(500 if authority.fault == "fails" else 200)
        self.end_headers()
        self.wfile.write(
            b"<html>" if authority.fault == "babbles" else (authority.folder / "reply").read_bytes()
        )

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    with Authority(tmp_path_factory.mktemp("authority")) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(scope="module")
def server(tmp_path_factory, authority):
    stamps = {"timestamp_url": authority.url, "timestamp_certificate": authority.folder / "root.pem"}
    with RunningServer(
        tmp_path_factory.mktemp("bundles"),
        admin_key=ADMIN_KEY,
        settle_seconds=86400,
        timestamp_seconds=1,
        **stamps,
    ) as it:
        yield it


@pytest.fixture(scope="module")
def key(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("key") / "ledger.key"
    path.write_text(butfor("ledger", "key", caller=Project(server).caller("viewer")).stdout)
    return path


@pytest.fixture
def project(server):
    return Project(server)


def files_of(caller, trace_id):
    reply = caller.request("GET", f"/traces/{trace_id}/bundle").raise_for_status()
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def check(key, tmp_path):
    def run(files, *arguments, status=0):
        (tmp_path / "bundle.zip").write_bytes(bundle.zipped(files))
        return butfor("verify", tmp_path / "bundle.zip", "--key", key, *arguments, status=status).output

    return run


@pytest.fixture(scope="module")
def sample(server):
    admin = Project(server).caller("admin")
    refund = Refund('a "large"  note\\ ☕ ' * 5000).record(admin)
    admin.put(f"/traces/{refund.trace_id}/review", {"outcome": "bad"})
    return refund, files_of(admin, refund.trace_id)


def test_a_bundle_is_readable_and_provable_at_once(sample, check):
    refund, files = sample
    names = ["propose", "authorize", "execute", "observation", "review"]
    records = [json.loads(files[f"evidence/00{number}-{name}.json"]) for number, name in enumerate(names, 1)]
    propose, authorize, _, observation, review = records
    assert authorize["facts"]["attributes"]["butfor.decision.id"] == refund.decision_id
    assert observation["content"]["records"] == refund.observation["records"]
    assert review["entry"]["facts"] == {"outcome": "bad"}
    (blob_id,) = propose["content"]["files"]
    assert json.loads(files[f"files/{blob_id}.json"]) == refund.propose.attributes["butfor.action.arguments"]
    assert not any(refund.question.encode() in data for data in files.values())
    assert "The bundle is whole: 5 records" in check(files)


def test_every_change_to_a_bundle_is_named(sample, check):
    _, files = sample
    assert "extra.json: It was added." in check(files | {"extra.json": b"{}"}, status=1)
    for name, data in files.items():
        assert f"{name}: It was removed." in check({n: d for n, d in files.items() if n != name}, status=1)
        for changed in (data + b"\n", data.replace(data[20:21], b"\xff", 1), b""):
            assert f"{name}: It" in check(files | {name: changed}, status=1)


def test_a_newer_bundle_is_called_newer_and_not_changed(sample, check):
    files = sample[1]
    newer = files["manifest.txt"].replace(b"butfor bundle 1", b"butfor bundle 12")
    said = check(files | {"manifest.txt": newer, "novel.json": b"{}"}, status=3)
    assert "Nothing was checked. The bundle has format 12, from a newer Butfor." in said
    assert "reads up to format 1." in said
    assert not any(words in said for words in ("changed", "added", "does not verify"))


def test_no_byte_of_the_manifests_signature_can_be_changed(sample, key):
    files, public_key = sample[1], PublicKey.parse(key.read_text())
    manifest = files["manifest.txt"]
    for at in range(manifest.rindex(b"}"), len(manifest)):
        for other in b"", b" ", b"\n", bytes([manifest[at] ^ 1]), manifest[at : at + 1] * 2:
            if (changed := manifest[:at] + other + manifest[at + 1 :]) != manifest:
                assert verify(files | {"manifest.txt": changed}, public_key).problems, changed[-130:]


def test_what_macos_and_windows_add_by_themselves_is_named_and_left_out(sample, check):
    apple_double, files = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X", sample[1]
    by_finder = {f"case/{name}": data for name, data in files.items()}
    by_finder |= {"case/": b"", "case/.DS_Store": b"\0\0\0\x01Bud1", "__MACOSX/._case": apple_double}
    by_finder |= {"__MACOSX/case/._manifest.txt": apple_double}
    by_powershell = {name.replace("/", "\\"): data for name, data in files.items()}
    by_powershell |= {"files\\Thumbs.db": b"\xd0\xcf\x11\xe0"}
    assert "added them: __MACOSX/._case, __MACOSX/case/._manifest.txt, case/.DS_Store" in check(by_finder)
    assert json.loads(check(by_powershell, "--json"))["ignored"] == ["files/Thumbs.db"]
    for name in "__MACOSX/verdict.json", "case/.DS_Store", "case/evidence/._006-authorize.json":
        assert "was added" in check(by_finder | {name: b"{}"}, status=1)
    assert "was added" in check(by_finder | {"case/evidence/006.json": apple_double}, status=1)


def test_members_keep_their_spelling_and_the_white_space_in_their_strings():
    data = rb"""{ "a" : [ 1E+2, "x \\" , " \" y \\\" " ],
        "b \u0022" : { } }"""
    assert members(data) == {"a": rb'[1E+2,"x \\"," \" y \\\" "]', 'b "': b"{}"}


def test_a_retry_of_the_exporter_is_no_second_record_and_a_differing_copy_is_marked(project, check):
    admin = project.caller("admin")
    refund = Refund().record(admin)
    admin.send(*refund.spans)
    refund.authorize.attributes["butfor.decision.outcome"] = "allow"
    admin.send(refund.authorize, refund.authorize)
    files = files_of(admin, refund.trace_id)
    listed = [record["file"] for record in json.loads(check(files, "--json"))["records"]]
    names = ["propose", "authorize", "authorize-resent", "execute", "observation"]
    assert listed == [f"evidence/00{number}-{name}.json" for number, name in enumerate(names, 1)]
    assert b'"deny"' in files["evidence/002-authorize.json"]


def test_a_bundle_may_be_unpacked_and_packed_again(sample, key, tmp_path):
    zipfile.ZipFile(io.BytesIO(bundle.zipped(sample[1]))).extractall(tmp_path / "outer/case")
    repacked = shutil.make_archive(tmp_path / "again", "zip", tmp_path / "outer", "case")
    for path in (tmp_path / "outer/case", tmp_path / "outer", repacked):
        assert json.loads(butfor("verify", path, "--key", key, "--json").stdout)["is_whole"]
    with zipfile.ZipFile(repacked, "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("case/README.txt", "other")
    assert "twice" in butfor("verify", repacked, "--key", key, status=1).output


def test_what_is_no_bundle_or_no_key_is_refused_in_words(sample, key, tmp_path):
    whole, cut, other = tmp_path / "whole.zip", tmp_path / "cut.zip", tmp_path / "other.key"
    whole.write_bytes(bundle.zipped(sample[1]))
    cut.write_bytes(whole.read_bytes()[:-200])
    changed, data = tmp_path / "changed.zip", whole.read_bytes()
    changed.write_bytes(data[:99] + bytes([data[99] ^ 1]) + data[100:])
    (problem,) = json.loads(butfor("verify", changed, "--key", key, "--json", status=1).stdout)["problems"]
    assert "README.txt was changed or damaged" in problem
    other.write_text(str(Signer("butfor/0", bytes(32)).public))
    for path, key_file, says in [
        (whole, other, "signed by another key"),
        (whole, whole, "not text"),
        (whole, tmp_path / "none", "Cannot read"),
        (tmp_path / "none", key, "Cannot read"),
        (cut, key, "not a whole zip"),
        (tmp_path, key, "manifest.txt is missing"),
    ]:
        status = 3 if says in ("not text", "Cannot read") else 1
        assert says in butfor("verify", path, "--key", key_file, status=status).output


def test_the_holder_of_the_key_cannot_sign_a_changed_record_into_the_same_log(sample):
    refund, files = sample
    signer, about = (
        Signer("holder", bytes(32)),
        json.loads(files["manifest.txt"].split(b"\n\n")[0].split(b"\n", 1)[1]),
    )
    _, size, root, *_ = files["checkpoint.txt"].decode().split("\n")
    files = {name: data for name, data in files.items() if name.startswith(("evidence/", "files/"))}
    files["checkpoint.txt"] = signer.sign(f"holder/{about['project']}\n{size}\n{root}\n").encode()

    def problems(name, old, new):
        assert old in files[name]
        changed = files | {name: files[name].replace(old, new, 1)}
        manifest = signer.sign(bundle.manifest(about, changed)).encode()
        return " ".join(verify(changed | {"manifest.txt": manifest}, signer.public).problems)

    decision, blob = "evidence/002-authorize.json", next(name for name in files if name.startswith("files/"))
    assert problems(decision, b"deny", b"deny") == ""
    assert "sealed other facts" in problems(decision, b"deny", b"allow")
    assert "sealed other facts" in problems(decision, b"authorize refund", b"authorize  refund")
    assert "another time" in problems(decision, b'"received_at": "2', b'"received_at": "1')
    assert "not in the log" in problems(decision, b'"index": ', b'"index": 1')
    assert "twice" in problems(decision, b"{", b'{"facts": {},')
    assert "other parts" in problems(decision, b"{", b'{"verdict": "fine",')
    assert "another file" in problems(blob, refund.account.encode(), b"other")


def test_a_caller_without_the_right_to_content_gets_a_provable_bundle_with_none(project, check):
    refund = Refund("private-note " * 9000)
    refund.execute.error = "private-error"
    refund.execute.attributes |= {"app.remark": "private-own words", "butfor.action.digest": "private-digest"}
    refund.execute.resource = {"host.remark": "private-resource words"}
    refund.execute.events = [("retry", {"why": "private-event"})]
    refund.record(project.caller("admin"))
    files = files_of(project.caller("auditor", without=["content"]), refund.trace_id)
    everything = b"".join(files.values()).decode(errors="replace")
    assert refund.decision_id in everything
    assert "private-" not in everything
    assert refund.account not in everything
    assert "content" not in json.loads(files["evidence/001-propose.json"])["proof"]["salts"]
    said = check(files)
    assert "4 records" in said
    assert "holds none" in said
    assert project.caller("viewer").request("GET", f"/traces/{refund.trace_id}/bundle").status_code == 403


def test_a_bundle_holds_nothing_of_another_tenant_or_project(project, server, check):
    ours, theirs, elsewhere = Refund(), Refund(), Refund()
    for other in (theirs, elsewhere):
        other.observation["action_id"] = ours.action_id
        for span in other.spans[2:]:
            span.attributes["butfor.action.id"] = ours.action_id
    ours.record(project.caller("admin", tenant="acme"))
    unstated = Refund()
    project.caller("ingest", tenant="acme").send(*unstated.spans)
    project.caller("verifier").post("/observations", unstated.observation)
    assert "4 records" in check(files_of(project.caller("auditor", tenant="acme"), unstated.trace_id))
    theirs.record(project.caller("admin", tenant="globex"))
    elsewhere.record(Project(server).caller("admin", tenant="acme"))
    for reader in (project.caller("auditor", tenant="acme"), project.caller("auditor")):
        files = files_of(reader, ours.trace_id)
        everything = b"".join(files.values()).decode(errors="replace")
        assert not any(text in everything for text in ("globex", theirs.account, elsewhere.account))
        assert json.loads(files["evidence/001-propose.json"])["reading"]["span"]["trust"]["tenant"]
        assert "4 records" in check(files)
    confined = project.caller("auditor", tenant="globex")
    assert confined.request("GET", f"/traces/{ours.trace_id}/bundle").status_code == 404
    assert confined.request("GET", "/ledger").status_code == 403


def test_the_command_saves_a_task_of_several_traces(project, key, tmp_path):
    admin, refund = project.caller("admin"), Refund()
    refund.authorize.trace_id, refund.authorize.parent_id = TestSpan("approval").trace_id, ""
    refund.record(admin)
    butfor("bundle", refund.trace_id, "-o", tmp_path / "task.zip", caller=admin)
    result = json.loads(butfor("verify", tmp_path / "task.zip", "--key", key, "--json").stdout)
    assert set(result["trace_ids"]) == {refund.trace_id, refund.authorize.trace_id}
    assert "authorize refund" in [record["name"] for record in result["records"]]


def test_a_task_without_evidence_says_so(project, check):
    admin, span = project.caller("admin"), TestSpan("chat", agent("helper"))
    admin.send(span)
    assert "has no evidence" in check(files_of(admin, span.trace_id))


def test_timestamps_verify_under_the_authority_and_with_openssl(sample, check, authority):
    _, files = sample
    result = json.loads(check(files, "--json", "--authority", authority.folder / "root.pem"))
    assert all(record["timestamped_at"] for record in result["records"])
    assert "not signed by that authority" in check(
        files, "--authority", authority.folder / "stranger.pem", status=1
    )
    assert "was not checked" in check(files)
    name = next(name for name in files if name.endswith(".tsr"))
    (authority.folder / "kept.tsr").write_bytes(files[name])
    digest = sha256(files[name.replace(".tsr", ".txt")]).hexdigest()
    assert b"OK" in authority.openssl(f"ts -verify -digest {digest} -in kept.tsr -CAfile root.pem")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_failing_authority_shows_and_holds_up_nothing(sample, project, authority, check):
    admin, refund = project.caller("admin"), Refund()
    try:
        for authority.fault, says in (
            ("fails", "status 500"),
            ("repeats", "something else"),
            ("babbles", "not an RFC"),
        ):
            refund.record(admin)
            wait_for(lambda says=says: says in (admin.get("/ledger")["timestamping"]["error"] or ""))
        files = files_of(admin, refund.trace_id)
    finally:
        authority.fault = None
    assert "is whole" in check(files)
    assert "has no timestamp" in check(files, "--authority", authority.folder / "root.pem", status=1)
    leaves = admin.get("/ledger")["leaves"]
    wait_for(lambda: admin.get("/ledger")["timestamping"]["leaves"] >= leaves)
    assert audit(admin)["timestamps"] > 0
