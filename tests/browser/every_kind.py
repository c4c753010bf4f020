"""An agent that uses every kind of step through the SDK. It prints the address of each one's page.

Arguments: the server's URL, a text to add to every field, and the purpose of content if that is on.
"""

import json
import sys
import uuid

import butfor

url, mark, *purpose = sys.argv[1:]
butfor.init("support", url=url, content_purpose="".join(purpose))
key, pages = f"{uuid.uuid4().hex[:6]}/account{mark}", {}


def note(name, step):
    pages[name] = f"/runs/{step.trace_id}?span={step.span.get_span_context().span_id:016x}"


def record(name, step):
    with step:
        note(name, step)


@butfor.action(
    f"issue_refund{mark}",
    normalize=lambda order, amount: {"order": order, "cents": round(float(amount) * 100)},
    policy=lambda _: butfor.Decision.escalate(f"over the limit{mark}", prerequisites={f"limit{mark}": 100}),
    policy_version=8,
    expected=["order", "cents"],
    receipt=lambda reply: reply,
    retries=1,
    retry_wait=0,
)
def issue_refund(order, cents, idempotency_key):
    if not pages.setdefault("tried", False):
        pages["tried"] = True
        raise TimeoutError(f"no answer in 5 s{mark}")
    return f"re_81{mark}"


account = {"bank": "N26", "note": f"The customer prefers refunds to the card that was charged.{mark}"}
with butfor.task("open account", tenant="acme"):
    record("first write", butfor.memory_write(key, revision=7, content=account))
with butfor.task("update account", tenant="acme"):
    changed = account | {"note": account["note"].replace("card", "wallet")}
    fields = {"proposed": changed | {"admin": True}, "content": changed, "validation": "passed"}
    record("write", butfor.memory_write(key, revision=8, previous_revision=7, retention_class="1y", **fields))

with butfor.task(f"refund{mark}", tenant="acme"), butfor.agent("support"):
    record("read", butfor.memory_read(key, revision=7, content=account))
    steps = [
        {"name": "lookup_order", "description": f"Find what was paid{mark}"},
        f"check_fraud{mark}",
        {"name": f"issue_refund{mark}", "depends_on": ["lookup_order", f"check_fraud{mark}"]},
    ]
    record("plan", butfor.plan(goal=f"Refund A-1042{mark}", constraints=["At most 500", "Once"], steps=steps))
    record(
        "tool", butfor.tool("lookup_order", version=f"2{mark}", configuration={"timeout": 5}, output="paid")
    )
    record("extra", butfor.tool("send_email"))
    documents = [
        {"id": f"policy-7{mark}", "score": 0.8, "content": f"Refunds within 30 days.{mark}"},
        {"id": "faq-2", "score": 0.4, "content": "Keep your receipt.", "metadata": {"year": 2024}},
    ]
    search = {"query": f"refund window{mark}", "filters": {"language": "en"}, "documents": documents}
    record("retrieval", butfor.retrieval("policies", index=41, **search))
    grounds = {"context": {"days": 12}, "knowledge": "30 days", "rules": [f"R1: in time{mark}", "R2: paid"]}
    record("reasoning", butfor.reasoning(outcome=f"It is refundable{mark}", **grounds))
    call = {"parameters": {"temperature": 0.2}, "finish_reason": "length", "reasoning_tokens": 40}
    asked = {"messages": butfor.Reference(f"https://files.invalid/p1{mark}", "Refund it"), "reply": "I will"}
    used = {"input_tokens": 310, "output_tokens": 64, "endpoint": f"https://llm.invalid/v1{mark}"}
    record("llm", butfor.llm(model="gpt-4o", retries=2, **call, **asked, **used))
    verdict = {"target": "tool_arguments", "verdict": "fail", "enforced": "none", "reason": f"An IBAN{mark}"}
    record("guardrail", butfor.guardrail("privacy", constraint="No bank details", **verdict))
    score = {"score": 0.9, "label": "good", "explanation": f"Polite{mark}", "judge_model": "gpt-4o"}
    record("evaluation", butfor.evaluation("tone", **score))
    delegation = {"delegated_by": f"support{mark}", "scope": {"tools": ["fetch", "review"], "limit": 50}}
    with butfor.agent("auditor", role="reviewer", goal=f"Check the order{mark}", **delegation) as agent:
        note("agent", agent)
        graph = {f"fetch{mark}": [], "score": [f"fetch{mark}"], "review": [f"fetch{mark}"]}
        with butfor.workflow("audit", tasks=graph | {"file": ["score", "review"]}) as workflow:
            note("workflow", workflow)
            record("task", butfor.task(f"fetch{mark}", description=f"Get the order{mark}", status="cached"))
            butfor.task("score").end()
            butfor.task("review").end(RuntimeError("no reviewer"))
    run = issue_refund.propose(order=f"A-1042{mark}", amount="480.00")
    token = run.token()

with issue_refund.resume(token) as run:
    run.approve("checked the photos", approver=f"maria{mark}")
    token = run.token()
with issue_refund.resume(token) as run:
    run.execute()
    run.claim("succeeded", f"I have refunded 480.00.{mark}")

assert butfor.flush()
print(json.dumps(pages | {"action id": run.id}))
