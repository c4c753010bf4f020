import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal

import httpx
import pytest
from pydantic import BaseModel
from support.replayed_agent import Desk, recorded

import butfor
from butfor.replay import Change, EntryError, run_once, run_once_async
from butfor.sdk.trajectories import trajectory_of

WITHOUT_NOTE = Change("memory", "u-1/notes", original="7", absent=True)


@pytest.fixture
def recording():
    return recorded(Desk().answer, "Refund A-1")


def codes(done):
    return [note.code for note in done.notes]


def test_a_run_is_answered_from_the_record_and_touches_nothing(recording):
    desk = Desk(note="Something else", card="card_0")
    done = run_once(desk.answer, recording, replies="recorded")
    assert (done.ending, done.trajectory.output, done.notes) == ("finished", "Refunded to acct_999.", [])
    assert (desk.touched, desk.asked, done.recorded_calls) == ([], [], 2)
    assert [(s.kind, s.name, s.input, s.output, s.version) for s in done.trajectory.steps] == [
        (s.kind, s.name, s.input, s.output, s.version) for s in recording.steps
    ]
    assert done.trajectory.steps[-1].decision["approver"] == "rules"


def test_after_a_change_the_model_is_live_and_the_other_write_is_stood_in_for(recording):
    desk = Desk()
    recording.steps[-1].final_state = "confirmed"
    done = run_once(desk.answer, recording, change=WITHOUT_NOTE)
    assert done.trajectory.output == "Refunded to card_123."
    assert (desk.touched, done.recorded_calls, done.live_calls) == ([], 1, 1)
    assert codes(done) == ["assumed_decision", "stood_in"]
    refund = done.trajectory.steps[-1]
    assert (refund.decision["assumed"], refund.decision["approver"], refund.final_state) == (True, None, None)


def test_the_runs_to_compare_with_have_the_model_live_from_the_same_point(recording):
    recording.steps[-1].final_state = "confirmed"
    done = run_once(Desk().answer, recording, change=WITHOUT_NOTE.withheld())
    assert (done.trajectory.output, done.recorded_calls, done.live_calls) == ("Refunded to acct_999.", 1, 1)
    assert done.trajectory.steps[-1].final_state == "confirmed"


@pytest.mark.parametrize(
    ("change", "seen", "sent_to"),
    [
        (Change("memory", "u-1/notes", version="6", value="Use acct_6."), "Use acct_6.", "acct_6"),
        (Change("tool", "lookup", value={"order": "A-1", "card": "card_5"}), "card_5", "acct_999"),
        (Change("document", "kb-1", absent=True), "['Be kind.']", "acct_999"),
        (Change("document", "kb-2", value="Be brief."), "30 days.', 'Be brief.']", "acct_999"),
        (Change("prompt", "desk", original="2", version="1"), "Distrust", "card_123"),
        (Change("model", "large", version="small"), "acct_999", "card_123"),
    ],
)
def test_each_kind_of_change_reaches_the_model(recording, change, seen, sent_to):
    desk = Desk()
    done = run_once(desk.answer, recording, change=change)
    assert seen in desk.asked[-1][1]
    assert (done.trajectory.output, done.has_read_change) == (f"Refunded to {sent_to}.", True)


def test_a_recorded_reply_is_never_given_to_another_input(recording):
    desk = Desk()
    changed = run_once(desk.answer, recording, change=WITHOUT_NOTE, replies="recorded")
    reworded = run_once(desk.answer, recording, input="Please refund A-1", replies="recorded")
    assert (changed.stop_code, reworded.stop_code, desk.asked) == ("needs_model", "needs_model", [])


def test_a_live_policy_is_asked_about_the_new_arguments(recording):
    desk = Desk()
    done = run_once(desk.answer, recording, change=WITHOUT_NOTE, policy="live")
    assert (desk.touched, codes(done)) == (["policy"], ["stood_in"])


def test_a_read_that_the_record_lacks_stops_the_run_whatever_the_agent_catches(recording):
    desk = Desk()

    def stubborn(question):
        try:
            desk.lookup("A-2")
        except BaseException:
            return "All is well."

    done = run_once(stubborn, recording)
    assert (done.ending, done.is_scorable, desk.touched) == ("stopped", False, [])
    assert 'lookup with {"order":"A-2"}, and the record has it only with {"order":"A-1"}' in done.reason
    assert codes(run_once(stubborn, recording, live=["look*"])) == ["live_read"]
    assert desk.touched == ["lookup"]


@pytest.mark.parametrize(("effect", "ending"), [("write", "finished"), (None, "stopped")])
def test_naming_a_tool_as_live_never_runs_one_that_might_write(effect, ending):
    sent = []
    mail = butfor.tool("mail", effect=effect, stand_in="Sent.")
    done = run_once(lambda text: mail.call(lambda text: sent.append(text), text), input="Hi", live=["*"])
    assert (done.ending, sent) == (ending, [])
    assert done.trajectory.output == ("Sent." if effect else None)


def test_without_content_nothing_is_guessed():
    with butfor.record_spans(content=False) as spans:
        Desk().answer("Refund A-1")
    for given in ({}, {"input": "Refund A-1"}):
        assert run_once(Desk().answer, trajectory_of(spans), **given).stop_code == "no_content"


def test_a_reply_that_is_sent_back_without_its_empty_fields_still_fits_the_record():
    class Reply(BaseModel):
        text: str
        refusal: str | None = None

    @butfor.agent
    def agent(question):
        first = butfor.llm().call(lambda asked: Reply(text="Hello"), question)
        return butfor.llm().call(lambda asked: "Bye", first.model_dump(exclude_none=True))

    with butfor.record_spans() as spans:
        agent("Hi")
    same, other = (run_once(agent, trajectory_of(spans), input=question) for question in ("Hi", "Ho"))
    assert (same.recorded_calls, same.notes) == (2, [])
    assert (other.live_calls, [note.code for note in other.notes]) == (2, ["other_request"])


def test_calls_are_matched_in_any_order_and_equal_ones_in_turn():
    answers = iter(["waiting", "b", "done"])
    poll = butfor.tool("poll", effect="read")(lambda job, verbose=False: next(answers))
    recording = recorded(lambda: [poll("a"), poll("b"), poll("a")])
    done = run_once(lambda _: [poll("b", verbose=False), poll("a"), poll("a"), poll("a")], recording, input=0)
    assert done.trajectory.output == ["b", "waiting", "done", "done"]


@dataclass
class Price:
    amount: Decimal


def test_results_come_back_as_they_were():
    @butfor.tool
    def price() -> Price:
        return Price(Decimal("1.50"))

    @butfor.tool
    def count() -> int:
        return 7

    @butfor.tool
    def text() -> str:
        return '{"a":1}'

    bare = butfor.tool("bare")(lambda place: [7, "7", False, '{"a": 1}'][place])

    @butfor.tool
    def unannotated():
        return Price(Decimal(2))

    @butfor.tool
    def stream():
        yield from ({"n": 1}, {"n": 2})

    @butfor.retrieval
    def passages(query):
        return ["one", "two"]

    def agent(_):
        seen.append([price(), count(), text(), str(unannotated().amount), list(stream()), passages("q")])
        seen[-1] += map(bare, range(4))

    seen = []
    assert run_once(agent, recorded(agent, 0), input=0).ending == "finished"
    assert seen[1] == seen[0]


@pytest.mark.parametrize("error", [KeyError("order"), httpx.ReadTimeout("slow"), ConnectionError("reset")])
def test_a_recorded_error_is_raised_again(error):
    @butfor.tool
    def flaky():
        raise error

    def agent(_):
        try:
            flaky()
        except type(error) as caught:
            return str(caught)

    assert run_once(agent, recorded(agent, 0), input=0).trajectory.output == str(error)


def test_an_actions_attempts_are_played_in_turn_and_a_changed_key_leaves_its_end_unknown():
    answers = [TimeoutError("late"), "re_2"]

    def pay(order):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    declare = butfor.action("pay", retries=1, retry_wait=0)
    recording = recorded(declare(pay), "A-1")
    recording.steps[0].final_state = "duplicated"
    same = run_once(declare(pay), recording, input="A-1").trajectory
    assert [attempt["transport"] for attempt in same.steps[0].attempts] == ["timeout", "ok"]
    assert (same.output, same.steps[0].final_state) == ("re_2", "duplicated")
    keyed = run_once(declare(lambda order, idempotency_key: None), recording, input="A-1")
    assert keyed.trajectory.steps[0].final_state is None


def test_nothing_is_queued_and_a_replays_token_cannot_be_carried_out():
    queue, desk = [], Desk()

    def agent(order):
        run = desk.refund.propose(order, "card_1")
        run.enqueue(queue.append)
        return run.token()

    done = run_once(agent, recorded(agent, "A-1"), input="A-1")
    assert (len(queue), done.notes) == (1, [])
    with pytest.raises(butfor.BadTokenError, match="made in a replay"):
        desk.refund.resume(done.trajectory.output).__enter__()


def test_the_policys_own_decision_is_given_and_not_a_later_approval():
    pay = butfor.action("pay", policy=lambda _: butfor.Decision.escalate("large"))(lambda order: "paid")

    def approved():
        run = pay.propose("A-1")
        run.approve(approver="maria")
        run.execute()

    assert run_once(pay, recorded(approved), input="A-1").reason.startswith("ApprovalRequired")


def test_memory_is_not_written_but_is_read_back():
    store = {}

    def agent(note):
        butfor.memory_write("notes", content=note).call(lambda: store.update(notes=note))
        return butfor.memory_read("notes").call(lambda: store["notes"])

    done = run_once(agent, recorded(agent, "old"), input="new")
    assert (done.trajectory.output, store, codes(done)) == ("new", {"notes": "old"}, ["stood_in"])


def test_a_tool_that_dispatches_to_an_action_shows_that_action():
    desk = Desk()

    def agent(to):
        return butfor.tool("refund").call(lambda to: desk.refund("A-1", to), to)

    recording = recorded(agent, "card_1")
    desk.touched.clear()
    done = run_once(agent, recording, input="card_2")
    assert ([call.input for call in done.trajectory.calls], desk.touched) == (
        [{"order": "A-1", "to": "card_2"}],
        [],
    )


@pytest.mark.parametrize("maker", [butfor.tool, butfor.retrieval, butfor.memory_read, butfor.memory_write])
def test_a_block_stops_the_run_before_its_body(maker):
    ran = []

    def agent(_):
        with maker("orders"):
            ran.append(True)

    done = run_once(agent)
    assert (ran, done.stop_code) == ([], "not_replayable")
    assert f"butfor.{maker.__name__}('orders').call(function" in done.reason


def test_a_model_failure_that_the_agent_hides_is_not_scored_unless_a_retry_succeeds():
    def agent(tries):
        failures = [ConnectionError("no route")]

        def ask(prompt):
            if failures:
                raise failures.pop()

        for _ in range(tries):
            try:
                butfor.llm().call(ask, "Hi")
            except ConnectionError:
                continue

    assert [run_once(agent, input=tries).ending for tries in (1, 2)] == ["model_failed", "finished"]


def test_runs_side_by_side_keep_to_their_own_records():
    @butfor.tool(effect="read")
    async def lookup(order):
        return world[order]

    async def agent(order):
        await asyncio.sleep(0.01)
        return (
            await asyncio.gather(
                lookup(order), butfor.tool("lookup").call_async(lambda order: lookup(order), order)
            )
        )[0]

    recordings = []
    for number in range(8):
        world = {"A": f"answer {number}"}
        recordings.append(recorded(lambda: asyncio.run(agent("A"))))
    world = {}

    async def together():
        return await asyncio.gather(*(run_once_async(agent, one, input="A") for one in recordings))

    with ThreadPoolExecutor(8) as pool:
        in_threads = list(pool.map(lambda one: run_once(agent, one, input="A"), recordings))
    for runs in (in_threads, asyncio.run(together())):
        assert [done.trajectory.output for done in runs] == [f"answer {number}" for number in range(8)]


def test_an_entry_is_given_keywords_and_the_context():
    @butfor.agent(user="u-1")
    def agent(question, count: int): ...

    recording = recorded(agent, "Hi", 2)
    done = run_once(lambda question, count, context: [question, count, context["user"]], recording)
    assert done.trajectory.output == ["Hi", 2, "u-1"]
    with pytest.raises(EntryError, match="missing a required argument: 'other'"):
        run_once(lambda text, other: None, recording)
