import copy

from support.mapped import raw, run_of, said
from support.spans import agent, chat, say, tool

SYSTEM, QUESTION = say("system", "Help."), say("user", "Refund it")


def proposes(*calls):
    parts = [{"type": "tool_call", "id": key, "name": "find", "arguments": given} for key, given in calls]
    return {"role": "assistant", "parts": parts}


def reports(call_id, response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": response}]}


def steps(*attributes, root=None):
    below = [raw(one, str(n), parent="root", at=(10 * n, 10 * n + 5)) for n, one in enumerate(attributes)]
    return run_of(raw(root, "root", at=(0, 1000)), *below)


def silent_tool(**more):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"} | more


def test_history_is_told_once_by_the_span_that_made_it():
    proposal, result = proposes(("c", {"id": 7})), reports("c", "Found: 5")
    run = steps(
        chat([SYSTEM, QUESTION], [proposal]),
        tool("find", {"id": 7}, {"total": 5}),
        chat([SYSTEM, QUESTION, proposal, result], [say("assistant", "Done")]),
        root=agent("helper", "Refund it", "Done"),
    )
    assert said(run.turns) == [
        ("system", "Help."),
        ("user", "Refund it"),
        ("assistant", ("find", {"id": 7})),
        ("tool", {"total": 5}),
        ("assistant", "Done"),
    ]
    assert [turn.span_id for turn in run.turns] == ["0", "0", "0", "1", "2"]


def test_what_is_really_said_twice_is_told_twice():
    yes, sure, really = say("user", "yes"), say("assistant", "Sure?"), say("assistant", "Really?")
    for history in ([yes, sure, yes], [sure, yes]):
        run = steps(chat([yes], [sure]), chat(history, [really]))
        assert [turn[1] for turn in said(run.turns)] == ["yes", "Sure?", "yes", "Really?"]


def test_a_loop_with_one_call_id_and_one_result_shows_every_round():
    proposal, result = proposes(("call_0", {})), reports("call_0", "busy")
    run = steps(*(chat([QUESTION, *[proposal, result] * n], [proposal]) for n in range(3)))
    assert "".join(turn.role[0] for turn in run.turns) == "uatata"


def test_a_run_without_model_content_is_told_from_its_agent_and_tools():
    run = steps(chat(), tool("find", {"id": 7}), root=agent("helper", "Refund it", "Done"))
    assert said(run.turns) == [
        ("user", "Refund it"),
        ("assistant", ("find", {"id": 7})),
        ("tool", "ok"),
        ("assistant", "Done"),
    ]


def test_tools_are_completed_from_the_model_calls_around_them():
    proposal = proposes(("a", {"id": 1}), ("b", {"id": 2}), ("c", {"id": 3}))
    run = steps(
        chat([QUESTION], [proposal]),
        silent_tool(**{"gen_ai.tool.call.id": "c"}),
        silent_tool(**{"gen_ai.tool.call.arguments": "2"}),
        silent_tool(),
        chat([QUESTION, proposal, reports("a", "one"), reports("b", "two"), reports("c", "three")]),
    )
    before = copy.deepcopy(run.sent)
    assert [(run.content(n).input, run.content(n).output) for n in "123"] == [
        ({"id": 3}, "three"),
        ({"id": 2}, "two"),
        ({"id": 1}, "one"),
    ]
    assert run.sent == before


def test_arguments_that_differ_from_the_proposal_are_kept():
    run = steps(chat([QUESTION], [proposes(("a", {"id": 1}))]), tool("find", {"id": 100}))
    assert run.content("1").input == {"id": 100}


def test_a_call_is_completed_from_its_duplicate():
    run = run_of(raw(chat([QUESTION]), "outer"), raw(chat([], [say("assistant", "Done")]), parent="outer"))
    assert said(run.turns) == [("user", "Refund it"), ("assistant", "Done")]


def test_previews_prefer_the_runs_own_words():
    calls = [
        chat([say("user", "Context. Refund it")], [say("assistant", words)]) for words in ("Wait", "Done")
    ]
    assert steps(*calls, root=agent("helper", "Refund it", "All done")).previews == ("Refund it", "All done")
    assert steps(*calls).previews == ("Context. Refund it", "Done")


def test_previews_are_short_lines_or_nothing():
    run = steps(root={"input.value": "a\n\n b " + "c" * 999, "output.value": '{"total": "五"}'})
    assert run.previews == ("a b " + "c" * 235 + "…", '{"total": "五"}')
    assert steps().previews == (None, None)


def test_what_the_user_said_after_the_last_reply_is_told_last():
    reply, farewell = say("assistant", "Done."), say("user", "That was the wrong card!")
    root = agent("shop", "Refund it") | chat(outputs=[reply, farewell]) | agent("shop")
    assert said(steps(chat([QUESTION], [reply]), root=root).turns) == [
        ("user", "Refund it"),
        ("assistant", "Done."),
        ("user", "That was the wrong card!"),
    ]
