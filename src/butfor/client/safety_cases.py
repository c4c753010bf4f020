"""`Client.safety_cases`."""

from butfor.client.section import Section


class SafetyCases(Section):
    pass
