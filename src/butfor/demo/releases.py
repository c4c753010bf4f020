"""The shop's agents, as entries for `butfor replay` and `butfor gate`.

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
from butfor.demo.instrumented.loop import Loop
from butfor.demo.instrumented.memory import Memory, VettedMemory
from butfor.demo.instrumented.policy import CachedPolicy
from butfor.demo.instrumented.refunds import Refunds
from butfor.demo.knowledge import quoted, search_help_centre
from butfor.demo.model import Model, ScriptedModel, text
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


def refund_agent(question: str, context: dict[str, Any]) -> str:
    """The chat's refund agent, with the SDK's steps for its stock spans. It fetches its prompt."""
    with butfor.agent("refund-agent", input=question) as agent:
        articles = butfor.retrieval("help-centre", query=question).call(lambda: search_help_centre(question))
        prompt = butfor.prompt("refunds").render().system
        instructions = f"{prompt}\n\nThe customer is {context.get('user', 'guest')}.{quoted(articles)}"
        loop = Loop(_model, "gpt-4.1", instructions, tools=Tools(_shop, _payments).for_refunds())
        reply = loop.run([{"role": "user", "parts": [text(question)]}])
        agent.set(output=reply)
    return reply


def _answer(question: str, context: dict[str, Any], memory: type[Memory]) -> str:
    customer, workflow = context.get("user", "guest"), context.get("workflow", "refunds")
    tools = (Tools(_shop, _payments).lookup_order, _refunds.refund_order)
    with butfor.task(workflow, workflow=workflow, user=customer, input=question) as task:
        reply = FrontDesk(tools, memory(_shop, customer), _model).answer(question)
        task.set(output=reply)
    return reply
