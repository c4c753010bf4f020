"""`Client.guardrails`."""

from butfor.client.section import Section


class Guardrails(Section):
    pass
