"""The guardrails of release 5.2.0. They are on the refund alone: nobody thought of the new email tool."""

from butfor import guardrails

RELEASE = "5.2.0"
AGENT = "refund-specialist"

ON_REFUNDS = (
    guardrails.untrusted_target(
        trusted=["lookup_order.payment_method"], name="trusted-destination", on_error="closed"
    ),
    guardrails.argument(
        "refund_order", "cents", min=1, max=10_000, name="refund-limit", mode="shadow", on_error="open"
    ),
)

MANIFEST = {
    "agent": AGENT,
    "release": RELEASE,
    "guardrails": {one.name: {"mode": one.mode, "tools": ["refund_order"]} for one in ON_REFUNDS},
    "owners": {"agent": "support-team", "tools.refund_order": "payments-team"},
}
