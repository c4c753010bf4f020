import pytest
from attestation.issuing import IDENTITY, Refund, Trusting
from playwright.sync_api import expect
from support.spans import agent

from browser.visit import rows, section
from butfor import Signer

SCRIPT = "<img src=x onerror=alert(1)>"


@pytest.fixture
def project(guarded_server):
    return Trusting(guarded_server)


def falsely_claimed(project):
    refund = Refund(project)
    root = refund.spans[0]
    token = project.identity(task_id=root.attributes["butfor.task.id"], principal=None)
    claims = {IDENTITY: token, "butfor.tenant": SCRIPT, "butfor.principal": "support-bot"}
    root.attributes |= claims | agent("refunds", "Refund my order, please", "I have refunded it.")
    signed = refund.token(outcome="escalate", policy="refunds", policy_version=8)
    refund.authorize(signed, "escalate", {"butfor.decision.reason": "over the limit"})
    refund.authorize(refund.token(approver="li", aud="other"), more={"butfor.decision.approver": "li"})
    refund.executed()
    return refund


def test_trusting_an_issuer_and_revoking_its_key(project, page_of):
    page, (private, public) = page_of(project.admin), Signer.new_key_pair()
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/settings/issuers")
    form = page.get_by_role("form", name="Trust an issuer")
    form.get_by_label("Name").fill("desk")
    form.get_by_label("The iss of its tokens").fill(SCRIPT)
    form.get_by_label("tenant").check()
    form.get_by_label("Public keys").fill(private)
    form.get_by_role("button", name="Trust issuer").click()
    expect(form.get_by_role("alert")).to_contain_text("That is a private key")
    form.get_by_label("Public keys").fill(public)
    form.get_by_role("button", name="Trust issuer").click()
    card = page.get_by_role("article", name="desk")
    expect(card).to_contain_text(f"iss {SCRIPT}")

    card.get_by_label("principal").click()
    expect(card.get_by_label("principal")).to_be_checked()
    card.get_by_role("button", name="Revoke").click()
    expect(card).to_contain_text("revoked")
    card.get_by_role("button", name="Add key").click()
    card.get_by_label("Public keys").fill(Signer.new_key_pair()[1])
    card.get_by_role("button", name="Add", exact=True).click()
    expect(rows(page, "Keys of desk")).to_have_count(2)
    [desk] = [one for one in project.admin.get("/issuers")["items"] if one["name"] == "desk"]
    assert desk["vouches_for"] == ["tenant", "principal"]
    card.get_by_role("button", name="Remove").click()
    expect(card).to_have_count(0)


def test_a_run_says_who_vouches_for_what(project, page_of):
    refund, page = falsely_claimed(project), page_of(project.admin)
    page.goto("/settings/issuers")
    expect(section(page, "Refused tokens")).to_contain_text("The decision token from policy has an aud")
    section(page, "Refused tokens").get_by_role("link").click()
    header = page.locator(".run-header")
    expect(header).to_contain_text(f"acme Verifiedbythe issuer gatewayClaimed tenant{SCRIPT}")
    expect(header).to_contain_text("support-bot Claimed")
    page.get_by_role("link", name="Explanation").click()
    signed, refused = (
        page.get_by_role("listitem", name="Authorized").locator(".piece").nth(n) for n in (0, 1)
    )
    for words in ("Verified", "by the issuer policy", "Not signedthe reason"):
        expect(signed).to_contain_text(words)
    for words in ("Claimed", "has an aud"):
        expect(refused).to_contain_text(words)
    page.goto(f"/runs/{refund.spans[0].trace_id}?span={refund.spans[3].span_id}")
    expect(section(page, "Span")).to_contain_text("Decision Verified by the issuer policy")


def test_a_viewer_is_told_what_is_withheld_and_asks_for_none_of_it(project, page_of):
    root, page, refusals = falsely_claimed(project).spans[0], page_of(project.caller("viewer")), []
    kinds = {
        "plan": {},
        "workflow": {},
        "memory": {"butfor.memory.key": "k", "butfor.memory.operation": "read"},
    }
    steps = [root.child(kind, {"butfor.kind": kind} | more) for kind, more in kinds.items()]
    project.agent.send(*steps)
    page.on("response", lambda reply: reply.status == 403 and refusals.append(reply.url))
    page.goto(f"/runs/{root.trace_id}/explanation")
    expect(page.get_by_role("listitem", name="Proposed")).to_contain_text("Withheld from you")
    expect(section(page, "Writes")).to_contain_text("Withheld from you")
    expect(page.get_by_role("navigation", name="Views of the run")).not_to_contain_text("Conversation")
    expect(page.locator(".run-header")).not_to_contain_text("Report")
    expect(page.locator(".run-header")).not_to_contain_text("This run was")
    for step in steps:
        page.goto(f"/runs/{root.trace_id}?span={step.span_id}")
        expect(section(page, "Span")).to_contain_text("Withheld from you: any content")
    page.goto("/runs")
    expect(rows(page, "Runs")).to_contain_text("Withheld from you")
    assert refusals == []
