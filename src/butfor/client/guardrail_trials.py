"""`Client.guardrail_trials`."""

from butfor.client.section import Section


class GuardrailTrials(Section):
    pass
