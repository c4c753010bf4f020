"""`Client.agents`."""

from butfor.client.section import Section


class Agents(Section):
    pass
