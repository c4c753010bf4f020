"""`Client.playground`."""

from butfor.client.section import Section


class Playground(Section):
    pass
