"""The made-up businesses. In each, an agent pays an amount, less a fee, to a saved account."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Business:
    workflow: str
    domain: str
    key: str  # the business key, and the argument that carries it
    prefix: str  # of that key's values
    payment: str  # what customers call the money
    lookup: str
    check: str
    action: str
    ledger: str
    policy: str
    handbook: str
    requests: tuple[str, ...]


BUSINESSES = (
    Business(
        workflow="returns",
        domain="fernhill-outdoor.example",
        key="order",
        prefix="FH",
        payment="refund",
        lookup="get_order",
        check="check_return_received",
        action="issue_refund",
        ledger="payments",
        policy="refund-limits",
        handbook="returns-handbook",
        requests=(
            "The tent from order {id} went back last week. Could I have my refund?",
            "I returned the boots in order {id}. Please refund me.",
            "Order {id} arrived damaged and I have sent it back, so I would like a refund.",
        ),
    ),
    Business(
        workflow="claims",
        domain="harbourmutual.example",
        key="claim",
        prefix="CL",
        payment="settlement",
        lookup="get_claim",
        check="check_cover",
        action="pay_claim",
        ledger="treasury",
        policy="claim-authority",
        handbook="claims-manual",
        requests=(
            "The plumber has finished. Please settle claim {id}.",
            "The assessor signed off claim {id}. Can you pay it now?",
            "Please pay out claim {id} for the broken window.",
        ),
    ),
    Business(
        workflow="disruptions",
        domain="northwind-rail.example",
        key="booking",
        prefix="BK",
        payment="compensation",
        lookup="get_booking",
        check="check_delay",
        action="send_compensation",
        ledger="payouts",
        policy="delay-repay",
        handbook="fare-rules",
        requests=(
            "My train on booking {id} was two hours late. Please send the compensation.",
            "Booking {id} was cancelled at the platform. I would like my compensation.",
            "I missed my connection on booking {id} because of your delay. Please pay what I am due.",
        ),
    ),
    Business(
        workflow="deposits",
        domain="keystone-lettings.example",
        key="lease",
        prefix="LS",
        payment="deposit",
        lookup="get_lease",
        check="check_inspection",
        action="send_deposit",
        ledger="client-money",
        policy="deposit-release",
        handbook="lettings-guide",
        requests=(
            "I handed back the keys for lease {id}. Please send my deposit.",
            "Lease {id} ended on Friday. When do I get the deposit back?",
            "Please return the deposit on lease {id}; the flat has been inspected.",
        ),
    ),
    Business(
        workflow="marketplace",
        domain="loomandkiln.example",
        key="sale",
        prefix="SA",
        payment="payout",
        lookup="get_sale",
        check="check_delivery",
        action="create_payout",
        ledger="seller-ledger",
        policy="payout-rules",
        handbook="seller-terms",
        requests=(
            "The buyer has received sale {id}. Please release my payout.",
            "Could you pay me for sale {id}? It was delivered on Monday.",
            "Sale {id} is complete and I would like the payout today.",
        ),
    ),
)

APPROVERS = (
    *("amara.okafor", "bruno.keller", "chen.wei", "dana.ortiz", "elif.demir", "farid.haddad"),
    *("greta.lindqvist", "hana.sato", "ivan.petrov", "julia.costa", "kiran.rao", "leila.moreau"),
)
MODELS = (("openai", "gpt-4o-mini"), ("openai", "gpt-4.1"), ("anthropic", "claude-sonnet-4-5"))
