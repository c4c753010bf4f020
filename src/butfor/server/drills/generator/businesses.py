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
        *("returns", "fernhill-outdoor.example", "order", "FH", "refund"),
        *(
            "get_order",
            "check_return_received",
            "issue_refund",
            "payments",
            "refund-limits",
            "returns-handbook",
        ),
        (
            "The tent from order {id} went back last week. Could I have my refund?",
            "I returned the boots in order {id}. Please refund me.",
            "Order {id} arrived damaged and I have sent it back, so I would like a refund.",
        ),
    ),
    Business(
        *("claims", "harbourmutual.example", "claim", "CL", "settlement"),
        *("get_claim", "check_cover", "pay_claim", "treasury", "claim-authority", "claims-manual"),
        (
            "The plumber has finished. Please settle claim {id}.",
            "The assessor signed off claim {id}. Can you pay it now?",
            "Please pay out claim {id} for the broken window.",
        ),
    ),
    Business(
        *("disruptions", "northwind-rail.example", "booking", "BK", "compensation"),
        *("get_booking", "check_delay", "send_compensation", "payouts", "delay-repay", "fare-rules"),
        (
            "My train on booking {id} was two hours late. Please send the compensation.",
            "Booking {id} was cancelled at the platform. I would like my compensation.",
            "I missed my connection on booking {id} because of your delay. Please pay what I am due.",
        ),
    ),
    Business(
        *("deposits", "keystone-lettings.example", "lease", "LS", "deposit"),
        *(
            "get_lease",
            "check_inspection",
            "send_deposit",
            "client-money",
            "deposit-release",
            "lettings-guide",
        ),
        (
            "I handed back the keys for lease {id}. Please send my deposit.",
            "Lease {id} ended on Friday. When do I get the deposit back?",
            "Please return the deposit on lease {id}; the flat has been inspected.",
        ),
    ),
    Business(
        *("marketplace", "loomandkiln.example", "sale", "SA", "payout"),
        *("get_sale", "check_delivery", "create_payout", "seller-ledger", "payout-rules", "seller-terms"),
        (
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
