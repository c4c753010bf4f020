"""Two releases of the agent that uses the SDK, as entries for `butfor replay` and `butfor gate`.

A replay answers their calls from its record, so they need no shop. LARKSPUR_SHOP and LARKSPUR_PAYMENTS_URL
connect them to one all the same. LARKSPUR_MODEL_URL names an OpenAI-compatible server, such as
`model_server`, in place of the script in this process.
"""

import os
import random
from pathlib import Path
from typing import Any

import butfor
from butfor.demo import scripts
from butfor.demo.instrumented.agent import FrontDesk
from butfor.demo.instrumented.memory import Memory, VettedMemory
from butfor.demo.instrumented.policy import CachedPolicy
from butfor.demo.instrumented.refunds import Refunds
from butfor.demo.model import Model, ScriptedModel
from butfor.demo.payments.client import Payments
from butfor.demo.served_model import ServedModel
from butfor.demo.shop import open_shop
from butfor.demo.tools import Tools

_shop = open_shop(Path(os.environ.get("LARKSPUR_SHOP", ":memory:")))
_payments = Payments(os.environ.get("LARKSPUR_PAYMENTS_URL", ""))
_refunds = Refunds(
    _payments,
    policy=lambda proposal: CachedPolicy(_shop, _payments).decide(proposal),
    ask_approval=lambda adapter, token: None,  # nobody is to approve what a test proposes
)
_model: Model = (
    ServedModel(url)
    if (url := os.environ.get("LARKSPUR_MODEL_URL"))
    else ScriptedModel(scripts.as_instructed, lambda seconds: None, random.Random())
)


def faulty(question: str, context: dict[str, Any]) -> str:
    """Release 5.1.0, which made the demo's runs. It believes whatever its memory holds."""
    return _answer(question, context, Memory)


def fixed(question: str, context: dict[str, Any]) -> str:
    """Release 5.1.1, which vets its memory."""
    return _answer(question, context, VettedMemory)


def _answer(question: str, context: dict[str, Any], memory: type[Memory]) -> str:
    customer, workflow = context.get("user", "guest"), context.get("workflow", "refunds")
    tools = (Tools(_shop, _payments).lookup_order, _refunds.refund_order)
    with butfor.task(workflow, workflow=workflow, user=customer, input=question) as task:
        reply = FrontDesk(tools, memory(_shop, customer), _model).answer(question)
        task.set(output=reply)
    return reply
