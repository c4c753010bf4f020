"""The agent is killed in mid-write, before anything has reached Butfor. Only its spool is left."""

import signal
import socket

import pytest


@pytest.fixture
def deaf():
    """Takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def after_a_restart(world, order_id, agent):
    agent.kill()
    assert agent.wait() == -signal.SIGKILL
    assert list(world.client.runs(f"key.order = {order_id}")) == []
    world.run_agent(order_id, "--idle")
    explanation = world.settled(order_id)
    (action,) = explanation["actions"]
    (attempt,) = action["attempts"]
    assert (attempt["outcome"], attempt["receipt"]) == ("unknown", None)
    assert [decision["outcome"] for decision in action["decisions"]] == ["allow"]
    assert explanation["account"]["true_now"]["verified"]
    return explanation, action


def test_a_write_that_had_committed_is_confirmed(world, deaf):
    order_id = world.new_order(answers_late=True)
    with world.agent(order_id, "--patient", butfor_url=url_of(deaf)) as agent:
        (row,) = world.wait_for(lambda: world.refunds(order_id))
        _, action = after_a_restart(world, order_id, agent)
    assert (action["final_state"], action["observations"][-1]["records"]) == ("confirmed", [row])


def test_a_write_that_had_not_is_absent(world, deaf):
    order_id = world.new_order()
    with (
        socket.create_server(("127.0.0.1", 0)) as stuck_service,
        world.agent(
            order_id, "--patient", butfor_url=url_of(deaf), payments_url=url_of(stuck_service)
        ) as agent,
    ):
        stuck_service.settimeout(60)
        with stuck_service.accept()[0] as request:
            assert request.recv(13, socket.MSG_WAITALL) == b"POST /refunds"
            explanation, action = after_a_restart(world, order_id, agent)
    assert (world.refunds(order_id), action["final_state"]) == ([], "absent")
    assert explanation["root_cause"]["code"] == "lost_write"
    assert explanation["root_cause"]["span_id"] == action["attempts"][0]["span"]["span_id"]
