"""`Client.prompts`."""

from butfor.client.section import Section


class Prompts(Section):
    pass
