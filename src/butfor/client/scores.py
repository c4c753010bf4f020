"""Scores from Python, as `Client.scores`."""

from butfor.client.section import Section


class Scores(Section):
    pass
