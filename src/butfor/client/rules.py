"""Rules from Python, as `Client.rules`."""

from butfor.client.section import Section


class Rules(Section):
    pass
