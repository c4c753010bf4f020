"""Feedback from Python, as `Client.feedback`."""

from butfor.client.section import Section


class Feedback(Section):
    pass
