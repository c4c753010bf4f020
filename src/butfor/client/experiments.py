"""Experiments from Python, as `Client.experiments`."""

from butfor.client.section import Section


class Experiments(Section):
    pass
