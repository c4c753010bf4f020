"""The service commits, and the client times out before its answer comes."""

import pytest

RETRIES = pytest.mark.parametrize("flags", [[], ["--retried-by-caller"]], ids=["by the SDK", "by the caller"])


def outcomes(action):
    return [(attempt["transport"], attempt["outcome"]) for attempt in action["attempts"]]


@RETRIES
def test_a_retry_without_a_key_is_duplicated(world, flags):
    order_id = world.new_order(answers_late=True)
    world.run_agent(order_id, "--keyless", *flags)
    explanation = world.settled(order_id)
    (action,) = explanation["actions"]

    assert [row["cents"] for row in world.refunds(order_id)] == [1250, 1250]
    assert outcomes(action) == [("timeout", "unknown"), ("ok", "committed")]
    assert action["final_state"] == "duplicated"
    assert action["observations"][-1]["records"] == world.refunds(order_id)
    assert explanation["account"]["true_now"]["verified"]
    first, retry = (attempt["span"]["span_id"] for attempt in action["attempts"])
    assert [(finding["code"], finding["span_id"]) for finding in explanation["findings"]] == [
        ("unanswered_write", first),
        ("unsafe_retry", retry),
    ]


@RETRIES
def test_a_retry_under_the_same_key_is_confirmed(world, flags):
    order_id = world.new_order(answers_late=True)
    world.run_agent(order_id, *flags)
    explanation = world.settled(order_id)
    (action,), (row,) = explanation["actions"], world.refunds(order_id)

    assert outcomes(action) == [("timeout", "unknown"), ("ok", "committed")]
    assert {attempt["idempotency_key"] for attempt in action["attempts"]} == {action["id"]}
    assert action["attempts"][1]["receipt"] == row["refund_id"]
    assert (action["final_state"], explanation["findings"]) == ("confirmed", [])


def test_a_hand_over_to_a_queue_is_no_unsafe_retry(world):
    order_id = world.new_order()
    world.run_agent(order_id, "--keyless", "--queued")
    explanation = world.settled(order_id)
    (action,) = explanation["actions"]

    assert len(world.refunds(order_id)) == 1
    assert outcomes(action) == [("queued", "unknown"), ("ok", "committed")]
    assert (action["final_state"], explanation["findings"]) == ("confirmed", [])
