"""`Client.manifests`."""

from butfor.client.section import Section


class Manifests(Section):
    pass
