"""Judges from Python, as `Client.judges`."""

from butfor.client.section import Section


class Judges(Section):
    pass
