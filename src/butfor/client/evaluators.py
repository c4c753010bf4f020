"""Evaluators from Python, as `Client.evaluators`."""

from butfor.client.section import Section


class Evaluators(Section):
    pass
