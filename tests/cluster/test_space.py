from support.conversations import GREETINGS, prose, turns
from support.projects import Project
from support.removal import completed


def test_a_conversation_that_reaches_both_processes_and_shards_is_read_searched_and_erased(cluster):
    admin = Project(cluster).caller("admin")
    texts = [prose("opening", 9000), "Ask Ada Quillfeather about the kettle", *map(str, range(4))]
    spans = turns("flattened", texts, {"user.id": "bob", "session.id": "bob"})
    for turn, span in enumerate(spans):
        admin.at(cluster.members[turn % 2]).send(span)
    later = [span.trace_id for span in reversed(spans[1:])]
    for member in cluster.members:
        assert admin.at(member).get(spans[-1].path)["attributes"] == spans[-1].attributes
        assert admin.at(member).search("kettle quillfeather") == later
    assert len(admin.get("/runs", filter='attr.input.value ~ "ada quill"')["items"]) == 5

    asked = {"user_id": "ada-1815", "identifiers": ["Ada Quillfeather"]}
    assert completed(admin, admin.post("/erasures", asked))["masked"] == 5
    assert (admin.search("quillfeather"), admin.search("kettle")) == ([], later)
    masked = admin.get(spans[-1].path)["attributes"][
        f"llm.input_messages.{len(GREETINGS) + 1}.message.content"
    ]
    assert masked == "Ask [erased] about the kettle"
