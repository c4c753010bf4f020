"""Each message is for whoever made the request."""


class UnknownError(Exception):
    """There is no such person, invitation, session or link."""


class UnfitPasswordError(Exception):
    pass


class ProviderError(Exception):
    """The identity provider did not say who this is."""
