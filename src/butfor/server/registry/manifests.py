"""What a release should use, and where it drifts."""

from butfor.server.parts import Parts
from butfor.server.prompts.service import Prompts
from butfor.server.registry.service import Registry


class Manifests:
    def __init__(self, parts: Parts, registry: Registry, prompts: Prompts) -> None:
        self._parts = parts
        self._registry = registry
        self._prompts = prompts
