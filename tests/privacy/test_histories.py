"""Removing some turns of a conversation whose turns share their history."""

import json

from support.conversations import GREETINGS, prose, turns
from support.removal import AT_ONCE, audit, completed, swept

TEXTS = [prose("opening", 9000), "Ask Ada Quillfeather about the kettle", prose("closing", 3000)]


def history_of(admin, span):
    return json.loads(admin.get(span.path)["attributes"]["gen_ai.input.messages"])


def test_an_erasure_masks_a_name_in_anothers_history_and_expiry_takes_the_rest(admin):
    ada, bob = (turns("json", TEXTS, {"user.id": user, "session.id": user}) for user in ("ada-1815", "bob"))
    admin.send(*ada, *bob)
    assert len(admin.search("quillfeather")) == 4
    asking = admin.get("/runs", filter='user = bob and attr.gen_ai.input.messages ~ "ADA quill"')["items"]
    assert [run["trace_id"] for run in asking] == [bob[2].trace_id, bob[1].trace_id]

    asked = {"user_id": "ada-1815", "identifiers": ["Ada Quillfeather"]}
    record = completed(admin, admin.post("/erasures", asked))
    assert (record["removed"]["spans"], record["removed"]["files"], record["masked"]) == (3, 0, 2)
    assert admin.search("quillfeather") == []
    assert admin.search("kettle") == [bob[2].trace_id, bob[1].trace_id]
    texts = [message["parts"][0]["content"] for message in history_of(admin, bob[2])]
    assert texts == [*GREETINGS, TEXTS[0], "Ask [erased] about the kettle", TEXTS[2]]
    assert audit(admin)["status"] == "passed"

    swept(admin, content_days=AT_ONCE)
    assert admin.search("kettle") == []
    assert "gen_ai.input.messages" not in admin.get(bob[2].path)["attributes"]
