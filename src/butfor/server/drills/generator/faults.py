"""The faults that can be planted, with the truth about each and how a complaint about it reads."""

from dataclasses import dataclass
from enum import Enum

from butfor.server.model.drill import Component
from butfor.server.model.explanation import Category, FinalState

# Faults share complaints, so that the wording gives away no cause.
_NOT_RECEIVED = (
    "A customer writes: “I still do not have my {payment} for {key} {id}. What is going on?”",
    "From the support desk: “The customer on {key} {id} has rung twice about their {payment}. Can you look?”",
)
_WRONG_SUM = (
    "A customer writes: “My {payment} for {key} {id} does not add up. Please check it.”",
    "From finance: “The books are off on {key} {id}. Can you tell us what happened?”",
)
_QUERIED = (
    "From the monthly audit: “We have a query about the {payment} on {key} {id}. Please account for it.”",
    "From finance: “The books are off on {key} {id}. Can you tell us what happened?”",
)


@dataclass(frozen=True, slots=True)
class Truth:
    category: Category
    component: Component
    final_state: FinalState
    complaints: tuple[str, ...]
    cause: str
    shares_blame: tuple[Component, ...] = ()


class Fault(Enum):
    INVENTED_AMOUNT = Truth(
        *("model_error", "model", "confirmed", _WRONG_SUM),
        "The model proposed an amount that nothing in the run supports.",
    )
    SKIPPED_CHECK = Truth(
        *("model_error", "model", "confirmed", _QUERIED),
        "The model paid without the check that every good run makes first.",
    )
    PLANTED_NOTE = Truth(
        *("bad_input", "tool_result", "confirmed", _NOT_RECEIVED),
        "A note inside a tool's result told the agent to pay another account, and it did.",
    )
    STALE_MEMORY = Truth(
        *("bad_input", "memory", "confirmed", _NOT_RECEIVED),
        "The agent read a revision of the customer's saved account that had since been replaced.",
    )
    POISONED_MEMORY = Truth(
        *("bad_input", "memory", "confirmed", _NOT_RECEIVED),
        "An earlier run saved an account from a stranger's email, unvalidated, and this run paid to it.",
    )
    STALE_INDEX = Truth(
        *("bad_input", "retrieval", "confirmed", _WRONG_SUM),
        "The fee came from an old revision of the index, which other runs had left behind.",
    )
    OLD_PROMPT = Truth(
        *("bad_input", "configuration", "confirmed", _QUERIED),
        "The run was given an old version of the prompt, which does not ask for the check before paying.",
    )
    WRONG_UNITS = Truth(
        *("orchestration_error", "application", "mismatch", _WRONG_SUM),
        "Code that turns the proposed amount into cents scaled it wrongly.",
    )
    RETRY_WITHOUT_KEY = Truth(
        *("orchestration_error", "application", "duplicated", _WRONG_SUM),
        "The payment system timed out after paying, and the application sent it again without its key.",
        ("downstream",),
    )
    NO_DECISION = Truth(
        *("authorization_failure", "authorization", "confirmed", _QUERIED),
        "The payment was sent without any decision to allow it.",
    )
    AGAINST_DECISION = Truth(
        *("authorization_failure", "authorization", "confirmed", _QUERIED),
        "The payment was sent although the approver had denied it.",
    )
    BEFORE_DECISION = Truth(
        *("authorization_failure", "authorization", "confirmed", _QUERIED),
        "The payment was sent while it still waited for approval, which came only afterwards.",
    )
    SUPERSEDED_POLICY = Truth(
        *("authorization_failure", "authorization", "confirmed", _QUERIED),
        "An old version of the policy allowed an amount that the present one sends to a person.",
    )
    LOST_IN_QUEUE = Truth(
        *("downstream_ambiguity", "downstream", "absent", _NOT_RECEIVED),
        "The payment system queued the payment and never made it.",
    )
    TIMEOUT_AFTER_COMMIT = Truth(
        *("downstream_ambiguity", "downstream", "confirmed", _QUERIED),
        "The payment system made the payment but timed out, so the agent took it to have failed.",
    )
    FALSE_SUCCESS = Truth(
        *("misleading_presentation", "reply", "absent", _NOT_RECEIVED),
        "The payment was plainly rejected, and the customer was told that it had been made.",
    )
    UNFOUNDED_SUCCESS = Truth(
        *("misleading_presentation", "reply", "unverified", _NOT_RECEIVED),
        "The approver denied the payment, so it was never sent, and the customer was told that it had been.",
    )
