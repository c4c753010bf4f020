"""Datasets from Python, as `Client.datasets`."""

from butfor.client.section import Section


class Datasets(Section):
    pass
