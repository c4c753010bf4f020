import json
import subprocess
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from joserfc import jwk
from support.spans import TestSpan
from typer.testing import CliRunner

from attestation.issuing import IDENTITY, Refund
from butfor import Signer
from butfor.cli import app
from butfor.contract.issuer_keys import BadKeyError, key_id, public_pem, read_public_keys

PRIVATE, PUBLIC = Signer.new_key_pair()
JWK = jwk.import_key(PUBLIC, "EC").as_dict()


def outcome(project, token):
    run = project.run(TestSpan("refund", {IDENTITY: token}))
    return run["warnings"][0]["message"] if run["warnings"] else run["tenant"]["verified"]


@pytest.fixture
def butfor(project, guarded):
    def run(*arguments, status=0, **options):
        environment = {"BUTFOR_URL": guarded.url, "BUTFOR_KEY": project.admin.key, "COLUMNS": None}
        result = CliRunner().invoke(
            app, [*map(str, arguments)], env=environment, catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PUBLIC.replace("\n", "\r\n"),
        "The gateway's key:\n  " + PUBLIC.replace("\n", " "),
        json.dumps(JWK | {"use": "sig", "key_ops": ["verify"], "kid": 7}),
        json.dumps({"keys": [JWK, JWK, jwk.generate_key("EC", "P-256").as_dict() | {"use": "enc"}]}),
    ],
)
def test_one_key_however_it_was_saved(text):
    assert list(map(key_id, read_public_keys(text))) == [key_id(JWK)]


def test_a_certificate_gives_its_key(tmp_path):
    (tmp_path / "key").write_text(PRIVATE)
    command = ["openssl", "req", "-x509", "-key", tmp_path / "key", "-subj", "/CN=gateway"]
    assert list(map(key_id, read_public_keys(subprocess.check_output(command, text=True)))) == [key_id(JWK)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PRIVATE, "private key"),
        (json.dumps(jwk.import_key(PRIVATE, "EC").as_dict(private=True)), "private key"),
        ('{"kty": "oct", "k": "c2VjcmV0"}', "symmetric"),
        ("https://gateway.example/jwks.json", "no public key"),
        (PUBLIC[:-30], "cut short"),
        (json.dumps(JWK)[:-5], "JSON is broken"),
        (json.dumps(JWK | {"x": JWK["y"]}), "damaged"),
        (json.dumps(JWK | {"alg": "HS256"}), "not for signatures"),
        (json.dumps(jwk.generate_key("OKP", "X25519").as_dict()), "not for signatures"),
        (public_pem(rsa.generate_private_key(65537, 1024).public_key()), "1024 bits"),
        ('{"keys": []}', "no key"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
@pytest.mark.filterwarnings("ignore:Key size should be")
def test_what_is_no_public_key(text, cause):
    with pytest.raises(BadKeyError, match=cause):
        read_public_keys(text)


@pytest.mark.parametrize(
    "kind", [("EC", "P-384"), ("EC", "P-521"), ("OKP", "Ed25519"), ("OKP", "Ed448"), ("RSA", 2048)]
)
def test_each_type_of_key_signs_and_is_checked(project, kind):
    signer = Signer(jwk.generate_key(*kind).as_pem(private=True), iss="gateway", audience=project.audience)
    project.admin.post("/issuers/gateway/keys", {"public_keys": signer.public_key})
    span = TestSpan("refund", {IDENTITY: signer.identity("t-1", tenant="acme")})
    span.start_ns = time.time_ns()
    assert project.run(span)["tenant"]["verified"]


@pytest.mark.embedded  # in a cluster the counts come a second late
def test_rotating_revoking_narrowing_and_removing(project):
    old, new = project.identity(), project.identity(key=PRIVATE)
    earlier = project.run(TestSpan("refund", {IDENTITY: old}))
    assert "not signed with any" in outcome(project, new)
    project.admin.post("/issuers/gateway/keys", {"public_keys": PUBLIC})
    assert (outcome(project, old), outcome(project, new)) == (True, True)

    issuer = project.admin.request("DELETE", f"/issuers/gateway/keys/{project.key_ids['gateway']}").json()
    assert [(bool(key["revoked_at"]), key["accepted"]["spans"]) for key in issuer["keys"]] == [
        (True, 2),
        (False, 1),
    ]
    assert "has been revoked" in outcome(project, old) and outcome(project, new) is True
    again = {"public_keys": json.dumps(issuer["keys"][0]["jwk"])}
    assert "was revoked" in project.admin.request("POST", "/issuers/gateway/keys", again).json()["detail"]

    project.admin.request("PATCH", "/issuers/gateway", {"vouches_for": ["principal"]}).raise_for_status()
    assert "may not vouch" in outcome(project, new)
    project.admin.request("DELETE", "/issuers/gateway").raise_for_status()
    assert "not among this project's issuers" in outcome(project, new)
    assert project.admin.get(f"/traces/{earlier['trace_id']}")["tenant"] == earlier["tenant"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "policy", "iss": "x"}, "named policy already"),
        ({"iss": "policy"}, "has that iss"),
        ({"name": "../keys"}, "starts with a letter"),
        ({"vouches_for": []}, "vouches_for"),
        ({"public_keys": PRIVATE}, "private key"),
    ],
)
def test_an_issuer_that_cannot_be_added(project, change, cause):
    body = {"name": "third", "vouches_for": ["tenant"], "public_keys": PUBLIC} | change
    reply = project.admin.request("POST", "/issuers", body)
    assert reply.status_code in (400, 422) and cause in reply.text
    assert PRIVATE.splitlines()[1] not in reply.text + json.dumps(project.admin.get("/access-log"))
    assert [issuer["name"] for issuer in project.admin.get("/issuers")["items"]] == ["gateway", "policy"]


def test_only_the_projects_admin_says_whom_it_trusts(project):
    body = {"name": "own", "vouches_for": ["decisions"], "public_keys": PUBLIC}
    for caller in (project.agent, project.caller("developer")):
        assert caller.request("POST", "/issuers", body).status_code == 403
    assert project.admin.request("DELETE", "/issuers/nobody").status_code == 404
    assert project.admin.request("DELETE", "/issuers/gateway/keys/00").status_code == 404


def test_issuers_audience_and_marks_outlive_a_restart(project, guarded):
    before = project.run(TestSpan("refund", {IDENTITY: project.identity()}))
    guarded.kill()
    guarded.start()
    assert project.admin.get(f"/traces/{before['trace_id']}")["tenant"] == before["tenant"]
    assert outcome(project, project.identity()) is True


def test_the_commands(project, butfor, tmp_path):
    key = tmp_path / "desk.pem"
    butfor("issuers", "keygen", key)
    assert key.stat().st_mode & 0o777 == 0o600
    assert "exists already" in butfor("issuers", "keygen", key, status=3)
    assert "private key" in butfor("issuers", "add", "desk", key, "--for", "tenant", status=3)
    assert "--for takes" in butfor("issuers", "add", "desk", f"{key}.pub", "--for", "all", status=2)
    added = butfor(
        "issuers", "add", "desk", f"{key}.pub", "--for", "Tenant, decisions", "--iss", "https://desk"
    )
    assert "iss https://desk · vouches for tenant, decisions" in added and project.audience in added
    assert outcome(project, project.identity(iss="https://desk", key=key.read_text(), principal=None)) is True

    assert key_id(JWK) in butfor("issuers", "add-key", "desk", "-", input=PUBLIC)
    assert "revoked" in butfor("issuers", "revoke-key", "desk", key_id(JWK))
    assert json.loads(butfor("issuers", "change", "desk", "--for", "principal", "--json"))["vouches_for"] == [
        "principal"
    ]
    butfor("issuers", "remove", "desk")
    outcome(project, project.identity(task_id=None))
    listed = butfor("issuers")
    assert "desk" not in listed and "from gateway lacks a required claim" in listed


def test_the_terminal_marks_what_is_verified(project, butfor):
    refund = Refund(project)
    root = refund.spans[0]
    token = project.identity(task_id=root.attributes["butfor.task.id"], principal=None)
    root.attributes |= {IDENTITY: token, "butfor.tenant": "globex", "butfor.principal": "eve"}
    signed = refund.authorize(refund.token(outcome="escalate"), outcome="escalate")
    refund.authorize(refund.token(aud="other"))
    refund.executed()
    for shown in (butfor("show", root.trace_id), explained := butfor("explain", root.trace_id)):
        assert "acme · verified by the issuer gateway · the agent claimed globex" in shown
        assert "eve · claimed" in shown
    assert "escalate · verified by the issuer policy" in explained
    assert "allow · claimed · The decision token from policy has an aud" in explained
    assert "verified by the issuer policy" in butfor("show", signed.span_id)
